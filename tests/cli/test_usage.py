"""Help, typing mistakes and tables."""

import os

import pytest
from click.testing import CliRunner

from routerd import figures
from routerd.cli import output, routerd
from routerd.cli.routerctl import COMMANDS, main
from tests.support.history import fill


def routerctl(*words):
    return CliRunner().invoke(main, words, prog_name="routerctl", terminal_width=78)


def test_help_gives_each_summary_whole_on_a_narrow_terminal():
    shown = " ".join(routerctl("--help").output.split())
    for name in COMMANDS:
        assert f"{name} {main.get_command(None, name).help.partition('. ')[0].splitlines()[0]}" in shown


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("stat", "routerctl stats"),
        ("Doctor", "routerctl doctor"),
        ("status", "routerd status"),
        ("help", "routerctl --help"),
    ],
)
def test_a_wrong_command_gets_the_likely_one(typed, meant):
    done = routerctl(typed)
    assert done.exit_code == 2
    assert f"`{meant}`" in done.output


def test_a_count_is_called_a_whole_number():
    assert "'x' is not a valid whole number" in routerctl("stats", "--days", "x").output


def test_the_daemons_command_points_to_routerctl():
    assert "`routerctl install`" in CliRunner().invoke(routerd.main, ["install"]).output


@pytest.mark.parametrize("command", ["chat", "run"])
def test_a_prompt_without_quotes_keeps_all_its_words(machine, api, command):
    machine.run("routerctl", command, "list", "the", "branches")
    assert api.requests[0].prompt == "list the branches"


def test_dollars_line_up_at_the_point(capsys):
    output.table(["route", ">cost"], [["a", figures.dollars(12.5)], ["b", figures.dollars(-0.0003)], ["c", "-"]])
    assert capsys.readouterr().out.splitlines() == [
        "Route      Cost",
        "a      $12.50",
        "b      -$0.0003",
        "c             -",
    ]


def test_graph_says_that_a_folder_is_no_subject(machine):
    machine.commit({"app/main.py": "x = 1\n"})
    assert "app is a folder" in machine.run("routerctl", "graph", "app", check=False).stderr


def test_a_path_that_cannot_be_used_is_named(machine):
    (file := machine.root / "file").touch()
    refused = machine.run("routerctl", "stats", env={"ROUTERD_HOME": str(file)}, check=False)
    assert f"a file stands where {file} needs a folder" in refused.stderr
    refused = machine.run("sh", "-c", "mkdir gone; cd gone; rmdir ../gone; routerctl explain hi", check=False)
    assert "the current folder has been deleted" in refused.stderr


def test_profile_suggests_nothing_without_code(machine):
    assert "Suggested" not in machine.run("routerctl", "profile").stdout


@pytest.mark.parametrize(("command", "start"), [("export-benchmark", "{"), ("dashboard", "<!")])
def test_out_may_be_a_pipe(machine, command, start):
    fill(machine.home, 5)
    os.mkfifo(pipe := machine.root / "pipe")
    done = machine.run("sh", "-c", f"cat {pipe} & routerctl {command} --out {pipe}; wait")
    assert pipe.is_fifo()
    assert done.stdout.startswith(start)
    assert "Wrote" in done.stderr
