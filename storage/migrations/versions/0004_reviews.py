"""Reviews of pull requests' tests, and what a job's result lacks."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("degraded", sa.Text))
    op.add_column("jobs", sa.Column("retrying", sa.Boolean))
    op.create_table(
        "reviews",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("repository", sa.Text, nullable=False),
        sa.Column("pr", sa.BigInteger, nullable=False, index=True),
        sa.Column("commit", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("json", sa.LargeBinary, nullable=False),
    )
