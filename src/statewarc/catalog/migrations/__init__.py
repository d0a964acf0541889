"""Alembic's migrations. To change the schema, add a file to `versions/` and name it in `schema.REVISION`."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from statewarc.model.errors import StatewarcError


def upgrade(connection: Connection, revision: str | None, folder: Path) -> None:
    """Bring the catalog from that revision to the newest, within the connection's transaction."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", f"{__name__.rpartition('.')[0]}:migrations")
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if revision and revision not in known:
        raise StatewarcError(f"a newer statewarc wrote the catalog of {folder} (revision {revision}); upgrade this one")
    command.upgrade(config, "head")
