"""Runs, their failures, and test times."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "tests",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
    )
    op.create_table(
        "runs",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("repository", sa.Text, nullable=False),
        sa.Column("commit", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False, index=True),
        sa.Column("pr", sa.BigInteger),
        sa.Column("branch", sa.Text),
        sa.Column("base_commit", sa.Text),
        sa.Column("base_time", sa.DateTime),
        sa.Column("url", sa.Text),
        sa.Column("systems", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger),
        sa.Column("failed", sa.Integer, nullable=False),
        sa.Column("names_all", sa.Boolean, nullable=False),
        sa.Column("roster", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "triages",
        _run_column(),
        sa.Column("json", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "failures",
        _run_column(),
        sa.Column("test", sa.Integer, primary_key=True, index=True),
        sa.Column("signature", sa.Text, nullable=False),
        sa.Column("symptom", sa.Text),
        sa.Column("platforms", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("drift", sa.Text),
        sa.Column("cause", sa.Text),
        sa.Column("fix", sa.Text, nullable=False),
        sa.Column("review", sa.Text),
    )
    op.create_table(
        "times",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("repository", sa.Text, primary_key=True),
        sa.Column("systems", sa.Text, primary_key=True),
        sa.Column("seconds", sa.LargeBinary, nullable=False),
        sa.Column("counts", sa.LargeBinary, nullable=False),
        sa.Column("runs", sa.LargeBinary, nullable=False),
    )


def _run_column() -> sa.Column[int]:
    run = sa.ForeignKey("runs.number", ondelete="CASCADE")
    return sa.Column("run", sa.Integer, run, primary_key=True)
