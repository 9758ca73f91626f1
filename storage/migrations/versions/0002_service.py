"""The service's deliveries, jobs, workers and nightly summaries."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("queued", sa.Boolean, nullable=False),
        sa.Index("ix_deliveries_queued_at", "queued", "at"),
    )
    op.create_table(
        "polls",
        sa.Column("repository", sa.Text, primary_key=True),
        sa.Column("at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("at", sa.DateTime, nullable=False, index=True),
        sa.Column("repository", sa.Text),
        sa.Column("pr", sa.BigInteger, index=True),
        sa.Column("run", sa.Text, index=True),
        sa.Column("whole", sa.Boolean),
        sa.Column("outcome", sa.Text),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("until", sa.DateTime, nullable=False),
    )
    op.create_table(
        "summaries",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("html", sa.Text, nullable=False),
        sa.Column("unposted", sa.Text),
    )
