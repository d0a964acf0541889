import os

import pytest

from statewarc import Settings
from statewarc.model import machine


@pytest.mark.parametrize(
    ("cores", "limits", "tabs"),
    [
        (4, {"memory.max": [2**40]}, 4),
        (32, {"memory.max": [3 * 2**30]}, 3),
        (32, {"cpu.max": [150_000, 100_000]}, 2),
        (8, {"memory.max": [2**29]}, 1),
        (128, {}, 16),
    ],
)
def test_the_default_number_of_tabs_fits_the_cores_and_the_memory(monkeypatch, cores, limits, tabs):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)
    monkeypatch.setattr(os, "sysconf", lambda _: 2**20)
    monkeypatch.setattr(machine, "_container_limit", lambda name: limits.get(name, []))
    assert Settings().tabs == tabs
