"""The tables that format 1 began with."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "crawls",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("started", sa.DateTime(), nullable=False),
        sa.Column("finished", sa.DateTime(), nullable=True),
        sa.Column("ending", sa.Text(), nullable=True),
        sa.Column("seeds", sa.JSON(), nullable=False),
        sa.Column("anchors", sa.JSON(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "distrusted_hosts",
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("crawl", sa.Integer(), nullable=False),
        sa.Column("evidence", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["crawl"],
            ["crawls.id"],
        ),
        sa.PrimaryKeyConstraint("host"),
    )
    op.create_table(
        "edges",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("crawl", sa.Integer(), nullable=False),
        sa.Column("page", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("action", sa.JSON(), nullable=False),
        sa.Column("action_class", sa.Text(), nullable=False),
        sa.Column("captures", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["crawl"],
            ["crawls.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("edges_by_page", "edges", ["crawl", "page"])
    op.create_table(
        "files",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("crawl", sa.Integer(), nullable=False),
        sa.Column("committed", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["crawl"],
            ["crawls.id"],
        ),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "frontier",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("crawl", sa.Integer(), nullable=False),
        sa.Column("mark", sa.LargeBinary(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("browser", sa.Boolean(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("hops", sa.Integer(), nullable=False),
        sa.Column("via", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("seed", sa.Boolean(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("done", sa.Boolean(), nullable=False),
        sa.Column("counted", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["crawl"],
            ["crawls.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("frontier_once", "frontier", ["crawl", "mark"], unique=True)
    op.create_index("frontier_queue", "frontier", ["crawl", "done", "host", "browser", "priority", "id"])
    op.create_table(
        "memories",
        sa.Column("page", sa.Text(), nullable=False),
        sa.Column("crawl", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["crawl"],
            ["crawls.id"],
        ),
        sa.PrimaryKeyConstraint("page"),
    )
    op.create_table(
        "pages",
        sa.Column("crawl", sa.Integer(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("root", sa.Text(), nullable=False),
        sa.Column("omissions", sa.JSON(), nullable=False),
        sa.Column("captures", sa.JSON(), nullable=False),
        sa.Column("luck", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("masks", sa.JSON(), nullable=False),
        sa.Column("loads", sa.Integer(), nullable=False),
        sa.Column("events", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["crawl"],
            ["crawls.id"],
        ),
        sa.PrimaryKeyConstraint("crawl", "url"),
    )
    op.create_table(
        "requests",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("crawl", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("request_headers", sa.JSON(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("via", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("actions", sa.JSON(), nullable=False),
        sa.Column("in_browser", sa.Boolean(), nullable=False),
        sa.Column("fate", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=True),
        sa.Column("variant", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("status", sa.Integer(), nullable=True),
        sa.Column("headers", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("media_type", sa.Text(), nullable=True),
        sa.Column("digest", sa.Text(), nullable=True),
        sa.Column("size", sa.BigInteger(), nullable=True),
        sa.Column("downloaded", sa.BigInteger(), nullable=True),
        sa.Column("stored", sa.BigInteger(), nullable=True),
        sa.Column("truncated", sa.Text(), nullable=True),
        sa.Column("record_id", sa.Text(), nullable=True),
        sa.Column("file", sa.Text(), nullable=True),
        sa.Column("offset", sa.BigInteger(), nullable=True),
        sa.Column("length", sa.BigInteger(), nullable=True),
        sa.Column("revisit", sa.Text(), nullable=True),
        sa.Column("original", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["crawl"],
            ["crawls.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("requests_by_crawl", "requests", ["crawl"])
    op.create_index("requests_by_digest", "requests", ["digest", "revisit"])
    op.create_index("requests_by_key", "requests", ["key", "crawl"])
    op.create_table(
        "states",
        sa.Column("crawl", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("page", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("actions", sa.JSON(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("explored", sa.Boolean(), nullable=False),
        sa.Column("links", sa.JSON(), nullable=False),
        sa.Column("snapshot", sa.Text(), nullable=True),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("offset", sa.BigInteger(), nullable=False),
        sa.Column("length", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["crawl"],
            ["crawls.id"],
        ),
        sa.PrimaryKeyConstraint("crawl", "id"),
    )
    op.create_index("states_by_digest", "states", ["crawl", "digest"])
    op.create_index("states_by_page", "states", ["crawl", "page", "position"])
    op.create_index("states_by_snapshot", "states", ["snapshot"])
    op.create_table(
        "cookies",
        sa.Column("crawl", sa.Integer(), sa.ForeignKey("crawls.id"), primary_key=True),
        sa.Column("mark", sa.LargeBinary(), primary_key=True),
        sa.Column("domain", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("line", sa.Text(), nullable=False),
    )
    op.create_index("cookies_by_domain", "cookies", ["crawl", "domain"])
    op.create_table(
        "orders", sa.Column("kind", sa.Text(), primary_key=True), sa.Column("data", sa.JSON(), nullable=False)
    )
    op.create_table(
        "paces",
        sa.Column("host", sa.Text(), primary_key=True),
        *(
            sa.Column(name, sa.Double(), nullable=False)
            for name in ("spacing", "last_start", "full_at", "paused_until")
        ),
    )
    op.create_table(
        "quotas",
        sa.Column("crawl", sa.Integer(), sa.ForeignKey("crawls.id"), primary_key=True),
        sa.Column("used", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "letters", sa.Column("box", sa.Text(), primary_key=True), sa.Column("data", sa.LargeBinary(), nullable=False)
    )
    op.create_table(
        "rhythms",
        sa.Column("mark", sa.Text(), primary_key=True),
        sa.Column("days", sa.Integer(), nullable=False),
        sa.Column("visited", sa.DateTime(), nullable=False),
    )
