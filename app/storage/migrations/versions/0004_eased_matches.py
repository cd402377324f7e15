"""A match may be played between two levels."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("matches", sa.Column("ease", sa.Double, nullable=False, server_default="0"))
