import pytest

from routerd.routing.assessor import Assessor
from routerd.routing.reading import SAID_END, SAID_START, read

LEXICON = Assessor.load().weights.lexicon


@pytest.mark.parametrize(
    "paste",
    [
        'Traceback (most recent call last):\n  File "a.py", line 3, in <module>\nValueError: bad value',
        "```\nplain words inside a fence\n```",
        "2027-01-02 10:00:00 the worker has stopped",
        "if (ready) {\n    start();\n}",
    ],
)
def test_a_paste_is_not_what_the_writer_said(paste):
    reading = read(f"Look at this\n{paste}\nWhat now?", LEXICON)
    assert reading.said == "look at this\nwhat now?"
    assert reading.pasted


def test_only_the_ends_of_a_long_prompt_are_read():
    reading = read("first " + "and so on " * 100_000 + "last", LEXICON)
    assert reading.said.startswith("first")
    assert reading.said.endswith("last")
    assert len(reading.said) <= SAID_START + SAID_END + 1


def test_the_request_is_the_end_that_asks():
    story = "The deadlock kept us up all night. " * 10
    assert read(story + "Rename the file.", LEXICON).request.concepts == ["rename", "unit"]


@pytest.mark.parametrize(
    ("text", "concepts"),
    [
        ("Deadlocks", ["concurrency"]),
        ("deadlcok", ["concurrency"]),
        ("死锁", ["concurrency"]),
        ("SÉCURITÉ", ["security"]),
        ("don't refactor, commit", ["not", "¬refactor", "git"]),
        ("リファクタしないで", ["¬refactor", "not, after"]),
        ("open race_condition.py", ["lookup", "mention"]),
        ('grep "deadlock"', ["lookup", "mention"]),
    ],
)
def test_concepts(text, concepts):
    assert read(text, LEXICON).wording.concepts == concepts
