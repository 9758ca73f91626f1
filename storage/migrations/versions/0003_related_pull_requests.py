"""Who wrote a pull request and which files it changes, to tell related ones apart."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("runs", sa.Column("author", sa.Text))
    op.add_column("runs", sa.Column("touched", sa.Text))
