"""Creates the tables of jobs."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "1", None


def upgrade() -> None:
    op.create_table(
        "alignd_jobs",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("route", sa.Text, nullable=False),
        sa.Column("kind", sa.Integer, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("finished", sa.Double),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("holder", sa.Text),
        sa.Column("lease", sa.Double),
        sa.Column("done", sa.Double, nullable=False),
        sa.Column("total", sa.Double, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("content_type", sa.Text, nullable=False),
        sa.Column("reply_status", sa.Integer),
        sa.Column("headers", sa.JSON),
        sa.Column("error", sa.JSON),
        sa.Column("body", sa.LargeBinary),
        sqlite_autoincrement=True,
    )
    op.create_index("alignd_jobs_by_id", "alignd_jobs", ["id"], unique=True)
    op.create_index("alignd_jobs_by_key", "alignd_jobs", ["owner", "idempotency_key"], unique=True)
    op.create_index("alignd_jobs_by_owner", "alignd_jobs", ["owner", "number"])
    op.create_index("alignd_jobs_by_status", "alignd_jobs", ["status", "owner", "kind", "number"])
    op.create_index("alignd_jobs_by_end", "alignd_jobs", ["finished"])
    op.create_table(
        "alignd_storage",
        sa.Column("owner", sa.Text, primary_key=True),
        sa.Column("bytes", sa.BigInteger, nullable=False),
    )
