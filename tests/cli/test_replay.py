import json

import pytest

TURNS = [
    {"session": "a", "index": 0, "prompt": "commit this and push", "context_tokens": 30_000, "label": {"demand": 0}},
    {
        "session": "b",
        "index": 0,
        "prompt": "Redesign the scheduler so that failover is safe under network partitions",
        "context_tokens": 30_000,
        "label": {"demand": 3},
    },
]


@pytest.fixture
def turns(machine):
    path = machine.project / "turns.jsonl"
    path.write_text("".join(json.dumps(turn) + "\n" for turn in TURNS))
    return path


def test_a_file_is_routed_and_compared_with_fixed_routes(machine, turns):
    printed = machine.run("routerctl", "replay", turns, "--routes", "out.jsonl").stdout
    routes = [json.loads(line) for line in (machine.project / "out.jsonl").read_text().splitlines()]
    assert [(route["session"], route["index"], route["model"]) for route in routes] == [
        ("a", 0, "haiku"),
        ("b", 0, "opus"),
    ]
    assert routes[1]["effort"] == "medium"
    assert "always sonnet/high" in printed
    assert "Hard served" in printed


def test_a_file_saved_on_windows_gives_the_same_report(machine, turns):
    clean = machine.json("routerctl", "replay", turns)
    turns.write_bytes(b"\xef\xbb\xbf" + turns.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert machine.json("routerctl", "replay", turns) == clean
    assert clean["routed"]["saved"] > 0
    assert clean["routed"]["under_served"] == 0


def test_the_users_own_policy_is_replayed(machine, turns):
    machine.configure('[routing]\nfloor = "opus/medium"')
    assert machine.json("routerctl", "replay", turns)["routes"] == {"opus/medium": 2}


def test_mistakes_are_named_and_lose_nothing(machine, turns):
    before = turns.read_text()
    assert "would overwrite" in machine.run("routerctl", "replay", turns, "--routes", turns, check=False).stderr
    assert turns.read_text() == before
    turns.write_text(before + "{oops\n")
    done = machine.run("routerctl", "replay", turns, check=False)
    assert done.returncode != 0
    assert "line 3" in done.stderr


def test_with_no_file_the_users_history_is_replayed_before_anything_is_installed(machine):
    assert "No turns found" in machine.run("routerctl", "replay").stdout
    machine.claude("commit this and push")
    report = machine.json("routerctl", "replay")
    assert report["turns"] == 1
    assert next(iter(report["routes"])).startswith("haiku")
    assert report["routed"]["cost"] < report["default"]["cost"]
    assert machine.json("routerctl", "replay", "--path", machine.project)["turns"] == 1
    (elsewhere := machine.project.parent / "elsewhere").mkdir()
    assert machine.json("routerctl", "replay", "--path", elsewhere)["turns"] == 0
