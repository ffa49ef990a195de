import json
import time
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from routerd.errors import UserError
from routerd.learning import team
from routerd.learning.learner import Learner
from routerd.ledger.records import Evidence
from tests.support.users import SPECIAL, ran, turn_records

LINE = {"id": "0" * 16, "version": 1, "day": str(datetime.now(UTC).date()), "area": SPECIAL, "kind": "bugfix"}
LINE |= {"too_weak": 0.2, "outcome": "bad", "evidence": "tests"}


@pytest.fixture
def ledger(open_ledger):
    return open_ledger(store_prompts=True)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / team.FOLDER).mkdir(parents=True)
    return tmp_path / team.FOLDER


def lines(count=1, **changes):
    return "".join(json.dumps(LINE | {"id": f"{number:016x}"} | changes) + "\n" for number in range(count))


def work(ledger, name, verdict, area=SPECIAL):
    for record in turn_records(name, time.time(), "/home/ada/shop", ran(area=area), verdict, prompt="a secret plan"):
        ledger.append(record)
    assert ledger.flush()


def test_an_export_names_nobody_and_adds_only_what_is_new(ledger, tmp_path, folder):
    work(ledger, "ada-1", "bad")
    work(ledger, "ada-2", None, area="/home/ada/notes")
    first = team.export(ledger, "/home/ada/shop", tmp_path)
    [file] = folder.iterdir()
    assert (first.turns, first.outcomes) == (2, 1)
    assert not any(word in file.read_text() for word in ("ada-", "home", "secret", "shop"))
    assert team.export(ledger, "/home/ada/shop", tmp_path).file is None

    ledger.append(Evidence("mended", "ada-1", time.time() + 1, "feedback", "good"))
    assert ledger.flush()
    assert team.export(ledger, "/home/ada/shop", tmp_path).turns == 1
    [changed] = [json.loads(each.read_text()) for each in folder.iterdir() if each != file]
    assert (changed["version"], changed["outcome"]) == (2, "good")
    mine = team.import_(ledger, "/home/ada/shop", tmp_path)
    assert (mine.own, mine.turns) == (2, 0)


async def test_an_import_teaches_once_and_can_be_taken_back(ledger, tmp_path, folder):
    learner = Learner(ledger)
    for name in ("a", "copy"):
        (folder / f"{name}.jsonl").write_text(lines(20, evidence="feedback"))
    assert team.import_(ledger, "/r", tmp_path).changed == 20
    learned = await learner.fresh("/r")
    assert (learned.areas[SPECIAL].bad, learned.areas[SPECIAL].log_odds > 1) == (10, True)
    assert team.import_(ledger, "/r", tmp_path).changed == 0
    assert await learner.fresh("/r") == learned
    assert not (await learner.fresh("/another")).areas

    await learner.reset("/r")
    assert not (await learner.fresh("/r")).areas
    (folder / "0-later.jsonl").write_text(lines(20, version=2, outcome="unknown", evidence=""))
    assert team.import_(ledger, "/r", tmp_path).outcomes == 0
    for file in folder.iterdir():
        file.unlink()
    assert team.import_(ledger, "/r", tmp_path).changed == 20


def test_a_file_as_an_editor_saves_it_reads_the_same(ledger, tmp_path, folder):
    (folder / "a.jsonl").write_text(lines(3))
    team.import_(ledger, "/r", tmp_path)
    (folder / "a.jsonl").write_bytes(b"\xef\xbb\xbf" + lines(3).replace("\n", "\r\n\r\n").encode().rstrip())
    again = team.import_(ledger, "/r", tmp_path)
    assert (again.turns, again.changed, again.unreadable) == (3, 0, 0)


def test_lines_out_of_bounds_are_counted_and_left_out(ledger, tmp_path, folder):
    wrong = [{"area": area} for area in ("/etc", "../up", "a\x1b[2J", "x" * 201)]
    wrong += [{"too_weak": 7}, {"kind": "<b>"}, {"evidence": "mine"}, {"id": "1"}, {"day": "soon"}, {"version": 2**70}]
    text = "".join(lines(**changes) for changes in wrong) + "<<<<<<< HEAD\n" + '{"x":' + "[" * 100_000 + "\n"
    dated = lines(id="a" * 16, day="9999-12-31") + lines(id="b" * 16, day="0001-01-01")
    (folder / "a.jsonl").write_bytes((text + dated + lines(added="by a later version")).encode() + b"\xff\xfe")
    done = team.import_(ledger, "/r", tmp_path)
    assert (done.turns, done.unreadable, done.expired) == (1, 13, 2)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(LINE)), st.none() | st.integers() | st.floats() | st.text(), st.binary())
def test_no_content_breaks_an_import(ledger, tmp_path, folder, key, value, tail):
    (folder / "a.jsonl").write_bytes(lines(**{key: value}).encode() + lines(id="f" * 16).encode() + tail)
    assert team.import_(ledger, "/r", tmp_path).turns in (1, 2)


def test_limits_and_links(ledger, tmp_path, folder):
    (tmp_path / "outside.jsonl").write_text(lines())
    (folder / "link.jsonl").symlink_to(tmp_path / "outside.jsonl")
    assert team.import_(ledger, "/r", tmp_path).files == 0
    (folder / "many.jsonl").write_text(lines(team.MAX_TEAM_TURNS + 5))
    assert team.import_(ledger, "/r", tmp_path).turns == team.MAX_TEAM_TURNS
    with (folder / "huge.jsonl").open("wb") as file:
        file.truncate(team.MAX_BYTES)
    with pytest.raises(UserError, match="Delete the oldest"):
        team.import_(ledger, "/r", tmp_path)

    (clone := tmp_path / "clone").mkdir()
    with pytest.raises(UserError, match="does not exist"):
        team.import_(ledger, "/r", clone)
    (clone / ".routerd").symlink_to(tmp_path)
    with pytest.raises(UserError, match="symbolic link"):
        team.export(ledger, "/r", clone)
