"""Keep a small ledger of the present format, which all later versions must open. Run it after adding a migration.

python -m scripts.ledger_fixture
"""

import json
import shutil
import tempfile
from pathlib import Path

from routerd.home import Home
from routerd.ledger.database import opened
from routerd.ledger.stats import Scope, stats
from tests.support.history import fill

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures"
KEPT = ("turns", "subagents", "requests", "tokens", "outcomes")  # what no change of prices may move


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch))
        fill(home, 12, now=1_798_000_000, days=3, prompts=True)
        with opened(home) as database:
            with database.reading() as connection:
                revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
                figures = stats(connection, Scope())
            database.compact()
        FIXTURES.mkdir(exist_ok=True)
        shutil.copyfile(home.ledger, FIXTURES / f"ledger-{revision}.sqlite")
    expected = json.dumps({name: getattr(figures, name) for name in KEPT}, indent=2)
    (FIXTURES / f"ledger-{revision}.json").write_text(f"{expected}\n")


if __name__ == "__main__":
    main()
