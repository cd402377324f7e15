"""Tournaments. Matches note their start time, given moves and version of the rules."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _required(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def upgrade() -> None:
    for name, kind in (("given_moves", sa.Integer), ("started", sa.Double)):
        op.add_column("matches", sa.Column(name, kind, nullable=False, server_default="0"))
    op.add_column("matches", sa.Column("rules_version", sa.Integer))
    op.execute("UPDATE matches SET started = updated")
    op.create_index("ix_matches_started", "matches", ["started"])

    op.create_table(
        "tournaments",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(game=sa.Text, name=sa.Text, key=sa.Text, seed=sa.BigInteger),
        *_required(nodes=sa.Integer, games=sa.Integer, fixed=sa.JSON),
        sa.Column("closes", sa.Double),
        *_required(created=sa.Double, changes=sa.Integer, rated=sa.Integer, revision=sa.Integer),
        sa.Column("owner", sa.Text),
        sa.Column("lease", sa.Double, nullable=False, server_default="0"),
        sa.Column("ratings", sa.Text),
        sa.Column("data", sa.LargeBinary),
    )
    op.create_table(
        "entries",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(tournament=sa.Text, name=sa.Text, folded=sa.Text, token_hash=sa.Text),
        *_required(version=sa.Text, submitted=sa.Double),
    )
    op.create_index("ix_entries_tournament", "entries", ["tournament"])
    op.create_table(
        "entry_models",
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("tournament", sa.Text, primary_key=True),
        *_required(game=sa.Text, nodes=sa.Integer, size=sa.BigInteger),
        sa.Column("played", sa.Boolean, nullable=False, server_default=sa.false()),
        *_required(data=sa.LargeBinary),
    )
