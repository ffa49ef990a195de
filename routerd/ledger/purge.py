"""Deleting from the ledger."""

from sqlalchemy import Connection, delete, select

from routerd.ledger.tables import prompts


def has_prompts(connection: Connection, *, before: float) -> bool:
    return connection.scalar(select(prompts.c.turn).where(prompts.c.at < before).limit(1)) is not None


def delete_prompts(connection: Connection, *, before: float) -> None:
    connection.execute(delete(prompts).where(prompts.c.at < before))
