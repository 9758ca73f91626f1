"""Which runs did not build or were cut short, and what each summary was made from."""

import json
import zlib

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    never = sa.false()
    op.add_column("runs", sa.Column("cut_short", sa.Boolean, nullable=False, server_default=never))
    op.add_column("runs", sa.Column("unbuilt", sa.Text, nullable=False, server_default=""))
    op.add_column("runs", sa.Column("build_error", sa.Text))
    op.add_column("runs", sa.Column("saved", sa.DateTime))
    op.add_column("summaries", sa.Column("runs", sa.Integer, nullable=False, server_default="0"))
    op.add_column("summaries", sa.Column("failed", sa.Integer, nullable=False, server_default="0"))
    op.add_column("summaries", sa.Column("saved", sa.DateTime))
    op.add_column("summaries", sa.Column("repositories", sa.Text))
    op.add_column("summaries", sa.Column("due", sa.Boolean, nullable=False, server_default=never))
    op.execute(
        "UPDATE summaries SET due ="
        " (unposted IS NOT NULL OR day = (SELECT max(day) FROM summaries))"
    )
    connection = op.get_bind()
    repositories = connection.scalars(sa.text("SELECT DISTINCT repository FROM runs"))
    connection.execute(
        sa.text("UPDATE summaries SET repositories = :names"), {"names": "\n".join(repositories)}
    )
    # Only a run with no size can have been cut short, or have a build error.
    for number in connection.scalars(sa.text("SELECT number FROM runs WHERE size IS NULL")).all():
        _read_triage(connection, number)


def _read_triage(connection: sa.Connection, number: int) -> None:
    packed = connection.scalar(sa.text("SELECT json FROM triages WHERE run = :n"), {"n": number})
    triage = json.loads(zlib.decompress(packed))
    if triage.get("truncated"):
        connection.execute(
            sa.text("UPDATE runs SET cut_short = true WHERE number = :n"), {"n": number}
        )
    if targets := [error["target"] for error in triage.get("build_errors", ())]:
        target = min(targets).replace("\0", "\ufffd").encode(errors="replace").decode()
        connection.execute(
            sa.text("UPDATE runs SET unbuilt = systems, build_error = :target WHERE number = :n"),
            {"n": number, "target": target},
        )
