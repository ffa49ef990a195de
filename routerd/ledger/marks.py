"""Small named values that are kept in the ledger."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy import Connection


def read(connection: "Connection", prefix: str) -> dict[str, str]:
    """The values whose names start with the prefix, by the rest of their names."""
    rows = connection.exec_driver_sql("SELECT name, value FROM marks WHERE instr(name, ?) = 1", (prefix,))
    return {name.removeprefix(prefix): value for name, value in rows}


def write(connection: "Connection", name: str, value: str) -> None:
    connection.exec_driver_sql("REPLACE INTO marks VALUES (?, ?)", (name, value))


def remove(connection: "Connection", name: str) -> None:
    connection.exec_driver_sql("DELETE FROM marks WHERE name = ?", (name,))
