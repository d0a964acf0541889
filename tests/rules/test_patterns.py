import pkgutil
import re
from importlib import import_module
from re import _parser as parser

import statewarc


def patterns():
    for module in pkgutil.walk_packages(statewarc.__path__, "statewarc."):
        if ".migrations." not in module.name and not module.name.endswith("__main__"):
            for value in vars(import_module(module.name)).values():
                items = (
                    value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else [value]
                )
                yield from (item for item in items if isinstance(item, re.Pattern))


def possessively_repeated(tree):
    if isinstance(tree, tuple) and tree and tree[0] is parser.POSSESSIVE_REPEAT:
        yield tree[1][2]
    if isinstance(tree, tuple | list | parser.SubPattern):
        for branch in tree:
            yield from possessively_repeated(branch)


def test_a_group_that_is_repeated_possessively_is_atomic():
    """Debian 12's Python 3.11.2 keeps what a failed last round of `(?:...)*+` took. `(?>...)*+` is right there too."""
    safe = {parser.ATOMIC_GROUP, parser.IN, parser.LITERAL, parser.NOT_LITERAL, parser.ANY}
    bodies = [
        (each, body) for each in patterns() for body in possessively_repeated(parser.parse(each.pattern, each.flags))
    ]
    assert len(bodies) > 20
    assert [each.pattern for each, body in bodies if len(body) > 1 or body[0][0] not in safe] == []
