"""A pull request's author and files, to tell related ones apart; and each summary's headline."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("runs", sa.Column("author", sa.Text))
    op.add_column("runs", sa.Column("touched", sa.Text))
    op.add_column("summaries", sa.Column("headline", sa.Text))
