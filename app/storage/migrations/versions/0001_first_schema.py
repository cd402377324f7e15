"""Matches, records, runs, lab models and files."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _create(
    table: str, key: dict[str, Any], required: dict[str, Any], *more: sa.Column[Any]
) -> None:
    op.create_table(
        table,
        *(sa.Column(name, kind, primary_key=True) for name, kind in key.items()),
        *(sa.Column(name, kind, nullable=False) for name, kind in required.items()),
        *more,
    )


def upgrade() -> None:
    texts = dict.fromkeys(("game", "agent", "version", "human", "start", "moves"), sa.Text)
    numbers = {"level": sa.Integer, "seed": sa.BigInteger, "revision": sa.Integer}
    _create(
        "matches",
        {"id": sa.Text},
        {**texts, **numbers, "resigned": sa.Boolean, "updated": sa.Double},
    )
    _create(
        "records",
        {"game": sa.Text, "agent": sa.Text, "level": sa.Integer, "outcome": sa.Text},
        {"matches": sa.BigInteger},
    )
    _create(
        "runs",
        {"id": sa.Text},
        {
            "status": sa.Text,
            "request": sa.JSON,
            "report": sa.JSON,
            "created": sa.Double,
            "heartbeat": sa.Double,
        },
        sa.Column("owner", sa.Text),
    )
    op.create_index("ix_runs_status", "runs", ["status"])
    _create(
        "lab_models",
        {"version": sa.Text},
        {
            "game": sa.Text,
            "size": sa.BigInteger,
            "in_use": sa.Boolean,
            "created": sa.Double,
            "data": sa.LargeBinary,
        },
    )
    _create("files", {"key": sa.Text}, {"data": sa.LargeBinary})
