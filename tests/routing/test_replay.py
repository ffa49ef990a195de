import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from routerd.errors import UserError
from routerd.routing.recorded import Label, RecordedTurn, parse
from routerd.routing.replay import replay
from routerd.routing.route import Route
from routerd.routing.score import score
from tests.support.routing import CHORE, HARD, catalog, router

PROMPTS = ("add paging to the orders list", "still failing", "why is it slow?", "commit it")
TURNS = [
    RecordedTurn(session="a", index=index, prompt=prompt, gap_s=40, context_tokens=30_000 + 9000 * index, calls=4)
    for index, prompt in enumerate(PROMPTS)
]
count = st.integers(0, 10**6)
LATER = {
    **dict.fromkeys(("calls", "tool_calls", "tool_errors", "files_edited", "output_tokens"), count),
    **dict.fromkeys(("cache_read_tokens", "cache_write_tokens"), count),
    **dict.fromkeys(("first_call_cache_read", "first_call_cache_write"), count),
    **dict.fromkeys(("interrupted", "compacted", "failed"), st.booleans()),
    "ran": st.just(Route("haiku", "low")),
    "label": st.builds(Label, st.integers(0, 3)),
}


def turn(index, assessment=CHORE, **fields):
    fields = {"gap_s": 10, "context_tokens": 100_000, "output_tokens": 1000} | fields
    return RecordedTurn(session="s", index=index, assessment=assessment, **fields)


def report(turns, **policy):
    return score(catalog(), turns, replay(router(**policy), turns))


@settings(max_examples=40)
@given(st.integers(0, len(TURNS) - 1), st.fixed_dictionaries(LATER))
def test_what_is_known_only_afterwards_cannot_change_a_turns_decision(index, later):
    changed = [replace(each, **later) if each.index >= index else each for each in TURNS]
    assert replay(router(), changed)[: index + 1] == replay(router(), TURNS)[: index + 1]


def test_labels_change_no_decision():
    assert replay(router(), [replace(each, label=Label(3)) for each in TURNS]) == replay(router(), TURNS)


def test_interleaved_sessions_do_not_affect_each_other():
    mixed = [each for mine in TURNS for each in (mine, replace(mine, session="b", prompt="redesign the engine"))]
    assert replay(router(), mixed)[::2] == replay(router(), TURNS)


def test_a_cache_is_paid_for_once_until_it_expires_or_is_compacted():
    cold, warm, output = 0.8, 0.02, 0.02
    turns = [turn(0), turn(1), turn(2, gap_s=4000, compacted=True), turn(3), turn(4, gap_s=400, cache_seconds=300)]
    labelled = [replace(each, label=Label(0)) for each in turns]
    assert report(labelled).default.cost == pytest.approx(3 * cold + warm + 0.5 + 5 * output)


def test_a_turn_that_falls_short_is_counted_and_paid_for_again():
    found = report([turn(0, label=Label(3))]).routed
    assert (found.under_served, found.far_under_served, found.hard_served) == (100, 100, 0)
    assert found.cost_same_tokens == pytest.approx(0.02 + 0.0005 + 0.02 + 0.02)


def test_staying_on_the_default_or_a_pin_saves_nothing():
    assert report([turn(0, HARD), turn(1, HARD)]).routed.saved == 0
    assert report([turn(0, pinned=Route("haiku", "low"))]).routed.saved == 0


def test_tokens_are_measured_against_the_route_that_spent_them():
    own = Route("opus", "xhigh")
    found = report([turn(0, HARD, default=own, ran=own)]).default
    assert found.cost == pytest.approx(found.cost_same_tokens)


def test_an_unpriced_turn_is_left_out_and_counted():
    found = report([turn(0, default=Route("mystery"))])
    assert (found.unpriced, found.routed.cost, found.routes) == (1, 0, {"mystery": 1})


def line(**fields):
    return json.dumps({"session": "s", "index": 0, "prompt": "hi"} | fields)


def test_counts_may_be_written_as_a_data_frame_writes_them():
    assert parse([line(index=0.0, output_tokens=70.0)], "turns.jsonl") == parse([line(output_tokens=70)], "turns.jsonl")


def test_a_file_is_put_in_order():
    turns = parse([line(index=2), "", line(session="t"), line(prompt="cut \ud83d")], "turns.jsonl")
    assert [(each.session, each.index) for each in turns] == [("s", 0), ("s", 2), ("t", 0)]
    assert len(replay(router(), turns)) == 3


@pytest.mark.parametrize(
    "bad",
    [
        "{",
        "[]",
        "[" * 100_000,
        '{"session": "s", "index": 1}',
        line(),
        line(index=1, calls=-1),
        line(index=1, gap_s=float("nan")),
        line(index=1, label={"demand": 7}),
        line(index=1, assessment={"demands": [1]}),
    ],
    ids=lambda bad: bad[-30:],
)
def test_a_bad_line_is_named(bad):
    with pytest.raises(UserError, match=r"turns\.jsonl, line 2,"):
        parse([line(), bad], "turns.jsonl")
