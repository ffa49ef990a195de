import asyncio
import threading
import time
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from routerd.learning.learner import Learner
from routerd.learning.observations import DAY
from routerd.learning.shifts import LIMITS, Lesson, learn
from routerd.ledger.records import Evidence, TurnEnded
from routerd.ledger.settings import LedgerSettings
from routerd.routing.experience import Experience
from routerd.routing.route import Route
from tests.support.machine import until
from tests.support.users import AREAS, CATALOG, SPECIAL, Life, User, decide, live, ran, turn_records


def lessons(count, outcome, *, area="app/sync", too_weak=0.2, at=0.0, voice="live", evidence="feedback"):
    return [Lesson("", at, voice, area, "bugfix", too_weak, outcome, evidence)] * count


def total(experience, area="app/sync"):
    shifts = (experience.repository, experience.areas.get(area), *experience.kinds.values())
    return sum(shift.log_odds for shift in shifts if shift)


def moved(found, now=0.0):
    return total(learn(found, now))


@pytest.mark.parametrize("too_weak", [0.01, 0.1, 0.3, 0.6])
def test_three_outcomes_move_little_and_ten_move_much(too_weak):
    assert 0 <= moved(lessons(3, "bad", too_weak=too_weak)) < 0.6
    assert -0.2 < moved(lessons(3, "good", too_weak=too_weak)) <= 0
    assert moved(lessons(10, "bad", too_weak=too_weak)) > 0.9


def test_silence_moves_nothing():
    assert learn(lessons(500, "unknown"), 0) == Experience()
    elsewhere = lessons(40, "good", area="docs") + lessons(10, "bad", area="docs")
    assert "app/sync" not in learn(elsewhere + lessons(200, "unknown"), 0).areas


def test_failures_that_were_predicted_move_little():
    assert abs(moved(lessons(30, "bad", too_weak=0.4) + lessons(45, "good", too_weak=0.4))) < 0.3
    assert abs(moved(lessons(30, "bad", too_weak=0.3) + lessons(100, "unknown", too_weak=0.3))) < 0.3


def test_verdicts_that_a_coin_explains_as_well_move_little():
    assert moved(lessons(11, "bad", too_weak=0.1) + lessons(9, "good", too_weak=0.1)) < 0.2
    assert moved(lessons(16, "bad", too_weak=0.1) + lessons(4, "good", too_weak=0.1)) > 1.5


def test_a_route_that_serves_everything_teaches_nothing():
    assert learn(lessons(50, "bad", too_weak=0), 0) == learn(lessons(50, "good", too_weak=0), 0) == Experience()


def test_an_area_that_fails_on_the_top_route_too_is_not_taken_for_hard():
    usual = lessons(100, "good", area="docs", too_weak=0) + lessons(5, "bad", area="docs", too_weak=0)
    weak = usual + lessons(15, "bad", too_weak=0.1) + lessons(15, "good", too_weak=0.1)
    assert moved(weak + lessons(30, "good", too_weak=0)) > 1.5
    assert moved(weak + lessons(15, "good", too_weak=0) + lessons(15, "bad", too_weak=0)) < 0.5


def test_successes_on_risky_routes_shift_down():
    assert moved(lessons(30, "good", too_weak=0.5)) < -0.5


def test_old_outcomes_and_interrupts_count_for_less():
    assert moved(lessons(8, "bad"), now=135 * DAY) < moved(lessons(8, "bad"), now=45 * DAY) < moved(lessons(8, "bad"))
    assert moved(lessons(8, "bad", evidence="interrupt")) < moved(lessons(8, "bad")) / 2


def test_your_own_outcomes_outweigh_any_number_of_other_peoples():
    assert moved(lessons(1500, "good", voice="team", too_weak=0.1) + lessons(40, "bad", too_weak=0.1)) > 1


ANY_LESSON = st.builds(
    Lesson,
    *(st.just(""), st.floats(-200 * DAY, DAY), st.sampled_from(["live", "team", "shadow"])),
    *(st.sampled_from(["", "a", "b"]), st.sampled_from(["docs", "perf"]), st.floats(0, 1)),
    *(st.sampled_from(["good", "bad", "unknown"]), st.sampled_from(["feedback", "interrupt"])),
)


@given(st.lists(st.tuples(ANY_LESSON, st.integers(1, 200)), max_size=8))
def test_shifts_are_bounded_and_rest_on_outcomes_of_their_side(repeated):
    learned = learn([lesson for lesson, count in repeated for _ in range(count)], 0)
    for shift in filter(None, [learned.repository, *learned.areas.values(), *learned.kinds.values()]):
        assert LIMITS[0] <= shift.log_odds <= LIMITS[1]
        assert (shift.bad if shift.log_odds > 0 else shift.good) > 0


def append(ledger, count, verdict, *, repository="/r", name="turn", decision=None, **options):
    for number in range(count):
        at = time.time() - 0.01
        for record in turn_records(
            f"{repository}{name}{number}", at, repository, decision or ran(), verdict, **options
        ):
            ledger.append(record)


async def test_under_routing_halves_within_twenty_turns_and_noise_moves_little(open_ledger):
    ledger = open_ledger()
    hard = [Life(User(at_least=2), seed, f"/hard{seed}") for seed in range(4)]
    noise = [
        Life(User(tosses=0.5), 0, "/coin"),
        Life(User(tosses=0.2), 1, "/dice"),
        Life(User(reports_good=0), 2, "/moan"),
    ]
    learned = await live(ledger, Learner(ledger), hard + noise, 20)
    before = hard[0].under_routed(SPECIAL, Experience())
    assert before > 0.2
    assert fmean(life.under_routed(SPECIAL, learned[life]) for life in hard) < before / 2
    assert fmean(life.changed(area, learned[life]) for life in hard for area in AREAS[1:]) < 0.2
    assert fmean(life.changed(area, learned[life]) for life in noise for area in AREAS) < 0.1


async def test_a_verdict_shows_at_once_and_only_in_its_repository(open_ledger):
    learner = Learner(ledger := open_ledger())
    append(ledger, 8, "bad")
    learned = await learner.fresh("/r")
    assert f"work in {SPECIAL} has been harder than it sounds" in " ".join(decide("fix it", SPECIAL, learned).reasons)
    assert await learner.fresh("/other") == Experience()
    for number in range(8):
        ledger.append(Evidence(f"mended{number}", f"/rturn{number}", time.time(), "feedback", "good"))
    assert total(await learner.fresh("/r")) <= 0


def test_experience_answers_from_memory_and_catches_up_by_itself(open_ledger):
    learner = Learner(ledger := open_ledger())
    append(ledger, 8, "bad")
    assert ledger.flush()
    threads, reading = [], ledger.reading
    ledger.reading = lambda: threads.append(threading.current_thread()) or reading()
    until(lambda: learner.experience("/r").areas)
    append(ledger, 8, "bad", name="later")
    until(lambda: learner.experience("/r").areas[SPECIAL].bad == 16)
    assert threads
    assert threading.current_thread() not in threads


async def test_catching_up_needs_no_decision_to_start_it(open_ledger):
    learner = Learner(ledger := open_ledger())
    await learner.fresh("/r")
    append(ledger, 8, "bad")
    learner.catch_up("/r")
    until(lambda: learner._memory("/r").experience.areas)
    learner.forget()
    assert learner._memory("/r").experience == Experience()


async def test_a_shift_is_not_learned_twice(open_ledger):
    learner = Learner(ledger := open_ledger())
    plain = ran()
    append(ledger, 10, "bad", decision=plain)
    shifted = replace(plain, assessment=replace(plain.assessment, demands=(0, 0.1, 0.9, 0)))
    append(ledger, 10, "bad", decision=shifted, repository="/shifted")
    assert (await learner.fresh("/shifted")).areas == (await learner.fresh("/r")).areas != {}


async def test_errors_and_escalated_turns_are_not_held_against_the_first_route(open_ledger):
    learner = Learner(ledger := open_ledger())
    append(ledger, 20, "bad", kind="reaction")
    for number in range(20):
        ended = {"ending": "error"} if number % 2 else {"escalated": Route("opus", "medium")}
        ledger.append(TurnEnded(f"/rturn{number}", time.time() + 1, **ended))
    assert total(await learner.fresh("/r")) == 0


async def test_shadow_runs_that_pass_shift_their_parents_area_down(open_ledger):
    learner = Learner(ledger := open_ledger())
    unsure = (0, 0.5, 0.5, 0)
    append(ledger, 20, None, decision=ran("opus/medium", unsure))
    for number in range(20):
        run = turn_records(f"s{number}", time.time(), "/r", ran(demands=unsure), "good", kind="tests")
        for record in (replace(run[0], decision=None, source="shadow", parent=f"/rturn{number}"), *run[1:]):
            ledger.append(record)
    assert (await learner.fresh("/r")).areas[SPECIAL].log_odds < -0.3


@pytest.mark.parametrize(("turns", "size", "low", "high"), [(3, 3, 1, 1.4), (150, 3, 2.6, 3), (150, 1, 0.97, 1.03)])
async def test_measured_sizes_replace_the_default_ones(open_ledger, turns, size, low, high):
    learner = Learner(ledger := open_ledger())
    append(ledger, turns, None, size=size, decision=ran(demands=(0, 0.9, 0.1, 0)))
    sizes = (await learner.fresh("/r")).sizes
    assert low < sizes[1] < high
    assert sizes[0] == sizes[3] == 1


async def test_it_can_be_turned_off_and_reset(open_ledger):
    learner = Learner(ledger := open_ledger())
    for repository in ("/r", "/kept"):
        append(ledger, 8, "bad", repository=repository, size=3)
        assert (await learner.fresh(repository)).areas
    ledger.configure(LedgerSettings(learning=False), CATALOG)
    assert learner.experience("/r") == await learner.fresh("/r") == Experience()
    ledger.configure(LedgerSettings(), CATALOG)

    await learner.reset("/r")
    assert learner.experience("/r") == await Learner(ledger).fresh("/r") == Experience()
    assert (await learner.fresh("/kept")).areas
    await learner.reset(None)
    assert await learner.fresh("/kept") == Experience()
    await asyncio.sleep(0.01)  # `append` dates its turns that far back
    append(ledger, 8, "bad", name="afresh")
    assert (await learner.fresh("/r")).areas[SPECIAL].bad == 8
