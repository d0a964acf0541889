import pytest
from fleet import Fleet


@pytest.fixture(scope="module")
def pair(tmp_path_factory, postgres, temporal, s3):
    """Two workers that tests leave alive, each with room for two hosts."""
    with Fleet(tmp_path_factory.mktemp("pair"), temporal.address, postgres.new_database()) as fleet:
        fleet.hire(2, "--hosts", 2, "--explored-hosts", 1)
        yield fleet


@pytest.fixture
def fleet(tmp_path, postgres, temporal):
    with Fleet(tmp_path, temporal.address, postgres.new_database()) as fleet:
        yield fleet
