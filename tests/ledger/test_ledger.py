"""Whatever happens to the database or the process, what was acknowledged is kept."""

import json
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from msgspec.structs import replace
from sqlalchemy import create_engine

from routerd.errors import UserError
from routerd.home import bundled
from routerd.ledger import tables
from routerd.ledger.database import upgrade
from routerd.ledger.feedback import feedback
from routerd.ledger.records import Request
from routerd.ledger.settings import LedgerSettings
from routerd.routing.catalog import Catalog, ModelSettings
from routerd.routing.route import Route
from routerd.routing.usage import Price, Usage
from tests.support.machine import until
from tests.support.story import CATALOG, Story, figures, rows

SHOP = "/home/me/shop"


def append(ledger, route="haiku/low", **started):
    story = Story(at=started.pop("at", time.time() - 60))
    turn = story.turn(route, **started)
    assert all(map(ledger.append, story.records))
    return turn


def test_records_arrive_without_a_flush_and_files_are_private(home, open_ledger):
    ledger = open_ledger()
    append(ledger)
    until(lambda: figures(ledger).turns == 1)
    append(ledger)
    assert {path.stat().st_mode & 0o777 for path in home.data.glob("ledger*")} == {0o600}
    ledger.close()
    assert [path.name for path in home.data.iterdir()] == ["ledger.sqlite"]
    assert figures(open_ledger()).turns == 2


def test_the_migrations_make_what_a_new_ledger_has(database):
    indexes = "SELECT sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL ORDER BY name"
    with create_engine("sqlite://").begin() as migrated, database.reading() as new:
        upgrade(migrated)
        assert compare_metadata(MigrationContext.configure(migrated), tables.metadata) == []
        for query in (indexes, "SELECT * FROM alembic_version"):
            assert migrated.exec_driver_sql(query).all() == new.exec_driver_sql(query).all()


def test_a_restored_copy_gets_its_write_ahead_log_back(home, open_ledger):
    open_ledger().close()
    with closing(sqlite3.connect(home.ledger)) as other:
        other.execute("PRAGMA journal_mode = DELETE")
    assert rows(open_ledger(), "PRAGMA journal_mode")[0]["journal_mode"] == "wal"


WRITER = """
import sys
from pathlib import Path
from routerd.home import Home
from routerd.ledger import ledger
from routerd.ledger import records
from routerd.ledger import settings
from routerd.routing.catalog import Catalog
opened = ledger.Ledger(Home(Path(sys.argv[1])), settings.LedgerSettings(), Catalog.load({}))
for number in range(10**6):
    if opened.append(records.Evidence(id := f"{sys.argv[2]}-{number}", "turn", 1.0, "feedback", "bad")):
        print(id, flush=True)
    if number % 50 == 0:
        opened.flush(0 if number else 10)
"""


def test_a_kill_during_writes_loses_nothing_that_was_acknowledged(home, open_ledger):
    acknowledged = set()
    for lines in (1, 130, 900):
        with subprocess.Popen([sys.executable, "-c", WRITER, home.data, str(lines)], stdout=subprocess.PIPE) as writer:
            acknowledged |= {writer.stdout.readline() for _ in range(lines)}
            writer.kill()
            acknowledged |= {line for line in writer.stdout if line.endswith(b"\n")}
    ledger = open_ledger()
    assert ledger.flush()
    assert {line.decode().strip() for line in acknowledged} <= {
        row["id"] for row in rows(ledger, "SELECT id FROM evidence")
    }


def test_a_torn_or_unsound_record_takes_no_other_with_it(home, open_ledger):
    home.ledger.with_suffix(".spool").write_text('{"type": "Evidence", "id": "to')
    ledger = open_ledger()
    turn = append(ledger, repository="/half an emoji \ud83d")
    ledger.append(Request("huge", turn, 1.0, Route("opus"), Usage(input=10**30)))
    ledger.append(Request("timeless", turn, float("nan"), Route("opus"), Usage()))
    append(ledger)
    assert ledger.flush()
    assert (figures(ledger).turns, figures(ledger).requests) == (2, 2)


def test_while_the_database_is_locked_feedback_works_and_lands_afterwards(home, open_ledger):
    ledger = open_ledger()
    earlier = append(ledger, at=time.time() - 500)
    ledger.flush()
    with closing(sqlite3.connect(home.ledger)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert feedback(ledger, SHOP, None, "good").id == earlier
        later = append(ledger)
        assert not ledger.flush()
        assert "locked" in ledger.problem
        assert feedback(ledger, SHOP, None, "bad").id == later
        assert feedback(ledger, SHOP, None, None).outcome == "bad"
    until(lambda: not ledger.problem)
    assert [row["outcome"] for row in rows(ledger)] == ["good", "bad"]


def test_a_full_disk_is_reported_and_feedback_is_not_acknowledged(open_ledger):
    ledger = open_ledger()
    append(ledger)
    ledger.flush()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (40, limits[1]))
    try:
        with pytest.raises(UserError, match=r"not saved.*Free some disk space"):
            feedback(ledger, SHOP, None, "good")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Free some disk space" in ledger.problem
    feedback(ledger, SHOP, None, "bad")
    assert ledger.flush()
    assert (ledger.problem, [row["verdict"] for row in rows(ledger, "SELECT * FROM evidence")]) == ("", ["bad"])


def test_a_file_that_is_no_database_is_set_aside(home, open_ledger):
    home.ledger.write_bytes(b"not a database" * 100)
    ledger = open_ledger()
    append(ledger)
    assert ledger.flush()
    (aside,) = home.data.glob("ledger-corrupt-*.sqlite")
    assert aside.read_bytes() == b"not a database" * 100
    assert str(aside) in ledger.problem
    assert figures(ledger).turns == 1


def test_damage_that_only_a_query_meets_is_set_aside_too(home, open_ledger):
    ledger = open_ledger()
    append(ledger)
    ledger.flush()
    (table,) = rows(ledger, "SELECT rootpage FROM sqlite_master WHERE name = 'totals'")
    ledger.close()
    with home.ledger.open("r+b") as file:
        file.seek(4096 * (table["rootpage"] - 1))
        file.write(b"\xff" * 4096)
    ledger = open_ledger()
    with pytest.raises(UserError, match="corrupt"):
        figures(ledger)
    append(ledger)
    assert ledger.flush()
    assert figures(ledger).turns == len(list(home.data.glob("ledger-corrupt-*.sqlite"))) == 1


def test_a_newer_ledger_is_refused_untouched_and_records_wait(home, open_ledger):
    open_ledger().close()
    with closing(sqlite3.connect(home.ledger)) as other, other:
        other.execute("UPDATE alembic_version SET version_num = '9999'")
    before = home.ledger.read_bytes()
    ledger = open_ledger()
    turn = append(ledger)
    assert not ledger.flush()
    assert feedback(ledger, SHOP, None, "bad").id == turn
    with pytest.raises(UserError, match="newer routerd"):
        figures(ledger)
    assert home.ledger.read_bytes() == before
    home.ledger.rename(home.data / "elsewhere")
    assert ledger.flush()
    assert figures(ledger).outcomes["bad"] == 1


def test_a_ledger_deleted_under_the_daemon_is_begun_again(home, open_ledger):
    ledger = open_ledger()
    append(ledger)
    ledger.flush()
    home.ledger.unlink()
    append(ledger)
    assert ledger.flush()
    ledger.close()
    assert figures(open_ledger()).turns == 1


@pytest.mark.parametrize("fails", [False, True])
def test_a_backup_precedes_a_migration_which_is_all_or_nothing(home, open_ledger, tmp_path, monkeypatch, fails):
    ledger = open_ledger(store_prompts=True)
    append(ledger, prompt="private words")
    ledger.close()
    folder = Path(shutil.copytree(bundled("migrations"), tmp_path / "100% migrations"))
    head = max(path.name for path in folder.glob("versions/*.py"))[:4]
    (folder / "versions" / "9000_next.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9000', '{head}'\n"
        f"def upgrade():\n    op.drop_table('decisions')\n    assert not {fails}\n"
    )
    monkeypatch.setattr("routerd.ledger.database.bundled", lambda _: folder)
    assert open_ledger().flush() != fails
    for path, kept in ((home.backups / f"ledger-{head}.sqlite", True), (home.ledger, fails)):
        with closing(sqlite3.connect(path)) as connection:
            assert connection.execute("SELECT count(*) FROM turns").fetchone() == (1,)
            assert bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'decisions'").fetchone()) == kept
    assert not any(b"private words" in path.read_bytes() for path in home.backups.iterdir())


def test_a_ledger_of_the_first_format_still_opens(home, open_ledger):
    fixtures = Path(__file__).parents[1] / "fixtures"
    shutil.copy(fixtures / "ledger-0001.sqlite", home.ledger)
    expected = json.loads((fixtures / "ledger-0001.json").read_text())
    ledger = open_ledger()
    assert ledger.flush()
    found = figures(ledger)
    assert {name: getattr(found, name) for name in expected} == expected
    assert feedback(ledger, SHOP, None, "bad").outcome == "bad"  # which reads a stored decision


def test_new_prices_apply_to_history(open_ledger):
    ledger = open_ledger()
    append(ledger)
    ledger.flush()
    ledger.configure(ledger.settings, Catalog.load({"haiku": ModelSettings(price=Price(0, 2000, 0, 0, 0))}))
    until(lambda: figures(ledger).cost_usd == 1)


def test_prompts_are_kept_only_when_asked_for_redacted_and_for_a_while(home, open_ledger):
    def on_disk():
        return b"".join(path.read_bytes() for path in home.data.glob("ledger.s*") if path.suffix != ".spool")

    ledger = open_ledger()
    append(ledger, prompt="private words")
    assert all(getattr(record, "prompt", None) is None for record in ledger.pending())
    ledger.configure(LedgerSettings(store_prompts=True), CATALOG)
    append(ledger, prompt="old words", at=time.time() - 10 * 86400)
    append(ledger, prompt="deploy with TOKEN=hunter2")
    ledger.flush()
    assert [row["text"] for row in rows(ledger, "SELECT * FROM prompts")] == [
        "old words",
        "deploy with TOKEN=[redacted]",
    ]
    assert b"hunter2" not in on_disk()
    ledger.configure(replace(ledger.settings, prompt_days=5), CATALOG)
    assert ledger.flush()
    assert len(rows(ledger, "SELECT * FROM prompts")) == 1
    assert b"old words" not in on_disk()
    assert b"private words" not in on_disk()
