import msgspec
import pytest

from routerd.routing.account import Account
from routerd.routing.route import Pin, Route
from routerd.routing.session import PAST_TURNS, Session
from routerd.routing.usage import Usage
from tests.support.routing import CHORE, HAIKU, NOW, OPUS, catalog, decide, warm

HOUR, DAY = 3600, 86400


def test_a_session_survives_json_and_holds_no_prompt():
    session = warm(50_000, pin=Pin("opus")).started(decide(CHORE, prompt="my secret plan"))
    saved = msgspec.json.encode(session)
    assert msgspec.json.decode(saved, type=Session) == session
    assert b"secret" not in saved


def test_past_turns_are_counted_and_bounded():
    session = Session()
    for _ in range(3 * PAST_TURNS):
        session = session.started(decide(CHORE))
        for _ in range(2):
            session = session.answered(Route(OPUS, "low"), Usage(output=10), NOW)
        session = session.ended(tool_calls=3)
    assert [(t.requests, t.output_tokens, t.tool_calls) for t in session.past] == [(2, 20, 3)] * PAST_TURNS


def test_a_cache_lasts_as_long_as_its_writes_say():
    assert OPUS in warm(50_000, ago=400).readable(NOW)
    assert not warm(50_000, ago=400, five_minutes=True).readable(NOW)
    assert not warm(50_000, ago=HOUR).readable(NOW)


def test_a_cache_is_lost_to_compaction_a_rewind_or_a_long_absence():
    session, away = warm(50_000), Route(HAIKU, "low")
    assert not session.compacted().readable(NOW)
    assert OPUS not in session.answered(away, Usage(input=20_000), NOW).readable(NOW)
    assert OPUS in session.answered(away, Usage(input=51_000), NOW, requests=6).readable(NOW)
    assert OPUS not in session.answered(away, Usage(input=51_000), NOW, requests=7).readable(NOW)


def test_a_resumed_session_is_warm_until_the_client_says():
    session = Session().resumed(Route(OPUS, "medium"), 90_000, expires_at=NOW + 10)
    assert session.readable(NOW)[OPUS].tokens == 90_000
    assert not session.readable(NOW + 11)


@pytest.mark.parametrize(
    ("window", "percent", "left", "pressed"),
    [
        ("five_hour", 90, 4 * HOUR, True),
        ("five_hour", 90, 600, False),
        ("five_hour", 100, -1, False),
        ("five_hour", 20, 4.9 * HOUR, False),
        ("seven_day", 70, 5 * DAY, True),
        ("seven_day", 70, DAY, False),
        ("another", 99, HOUR, False),
    ],
)
def test_quota_presses_only_where_it_will_not_last(window, percent, left, pressed):
    assert (Account().reported(window, percent, NOW + left).pressure(NOW)[0] > 0) == pressed


def test_a_stale_report_of_quota_is_ignored_and_a_new_window_is_not():
    account = Account().reported("five_hour", 90, NOW + HOUR)
    assert account.reported("five_hour", 40, NOW + HOUR) == account
    assert account.reported("five_hour", 1, NOW + 6 * HOUR).quotas["five_hour"].used == 0.01


def test_misses_after_a_change_of_effort_are_counted_and_fade():
    opus, before = catalog().find(OPUS), warm(100_000)
    miss, hit = Usage(cache_read=12_000, cache_write_1h=89_000), Usage(cache_read=100_000)
    assert Account().observed(before, Route(OPUS, "low"), hit, NOW).effort_miss(opus, NOW) == 0
    assert Account().observed(before, Route(OPUS, "medium"), miss, NOW) == Account()
    assert Account().observed(warm(100_000, ago=2 * HOUR), Route(OPUS, "low"), miss, NOW) == Account()
    seen = Account().observed(before, Route(OPUS, "low"), miss, NOW)
    assert seen.effort_miss(opus, NOW) == 0.5
    assert seen.effort_miss(opus, NOW + 30 * DAY) < 0.01
    assert msgspec.json.decode(msgspec.json.encode(seen), type=Account) == seen
