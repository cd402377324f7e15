"""Matches note help and their first result; records go by version and help; health probes."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    assisted = sa.Column("assisted", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("matches", assisted)
    op.add_column("matches", sa.Column("counted_result", sa.Text))

    earlier = op.get_bind().execute(sa.text("SELECT * FROM records WHERE matches > 0"))
    counts = [{**row, "version": "", "assisted": False} for row in earlier.mappings()]
    op.drop_table("records")
    key = {"game": sa.Text, "agent": sa.Text, "version": sa.Text, "level": sa.Integer}
    key |= {"assisted": sa.Boolean, "outcome": sa.Text}
    records = op.create_table(
        "records",
        *(sa.Column(name, kind, primary_key=True) for name, kind in key.items()),
        sa.Column("matches", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(records, counts)

    op.create_table(
        "probes",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("time", sa.Double, nullable=False),
    )
    op.create_index("ix_lab_models_room", "lab_models", ["in_use", "created", "size", "version"])
