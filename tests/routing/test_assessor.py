import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from routerd.routing.assessment import KINDS, Assessment, PastTurn
from routerd.routing.assessor import WEIGHTS, Assessor
from routerd.routing.facts import Prompt

ASSESSOR = Assessor.load()
EASY, HARD = "correct the typo in the footer", "redesign replication so that failover never loses a write"


def assess(text, after=None, **fields):
    past = [PastTurn(assess(after))] if after else []
    return ASSESSOR.assess(Prompt(text, **fields), past, context_tokens=20_000, gap_s=None)


@pytest.mark.parametrize(
    ("easy", "hard"),
    [
        ("commit this and push", "why does the pool deadlock once a day under load?"),
        ("提交并推送", "高并发下偶尔死锁，找出根本原因"),
        ("コミットしてプッシュして", "本番でたまにデッドロックする原因を調査して"),
        ("haz commit y sube los cambios", "rediseña la arquitectura para que sea distribuida"),
        ("lance les tests", "trouve la cause de cet interblocage aléatoire en production"),
        ("starte die Tests", "entwirf eine verteilte Architektur ohne Ausfallzeit"),
        ("roda os testes", "investigue o vazamento intermitente em produção"),
        ("запусти тесты", "найди причину плавающей гонки под нагрузкой"),
        ("don't redesign the architecture, just fix the typo", "redesign the architecture"),
        ("comit and psuh", "find the intermitent deadlcok in the schedular"),
    ],
)
def test_tells_easy_from_hard(easy, hard):
    assert assess(easy).demand == 0
    assert assess(hard).demand >= 2


@pytest.mark.parametrize(
    ("text", "reaction"),
    [
        ("works now, thanks", "good"),
        ("wtf you deleted my code", "bad"),
        ("nope, same thing", "bad"),
        ("tests still fail", "bad"),
        ("this is not what I asked for", "bad"),
        ("TypeError: Cannot read properties of undefined (reading 'id')\n    at render (list.js:12:9)", "bad"),
        ("add a retry when it fails again", "none"),
        ("now add a test for it", "none"),
    ],
)
def test_reads_the_reaction(text, reaction):
    assert assess(text, after="change the list to load lazily").reaction == reaction


def test_a_follow_up_takes_after_the_previous_prompt():
    small, large = assess("go ahead", after=EASY), assess("go ahead", after=HARD)
    assert small.above(1) < 0.3 < 0.6 < large.above(1)
    assert large.follows > 0.5 > assess(HARD).follows


def test_a_yes_is_judged_by_the_offer():
    offer = "I propose to migrate every service to a sharded schema with zero downtime. Shall I go ahead?"
    assert assess("yes do it", after=EASY, previous_reply=offer).demand >= 2
    done = "The sharded schema is in place and the race is gone. Want me to commit it?"
    assert assess("yes do it", after=HARD, previous_reply=done).demand == 0


def test_a_thorough_search_is_still_light():
    text = "Search the entire codebase very thoroughly for all callers of `refund`. Report paths and line numbers."
    assert assess(text, entry="subagent", agent_type="Explore").above(1) < 0.2


@pytest.mark.parametrize("layout", ["{ask}\n{log}", "{log}\n{ask}"])
def test_finds_the_request_beside_a_huge_paste(layout):
    log = "2027-01-02 10:00:00 INFO worker 17 took 3000 ms\n" * 25_000
    assert assess(layout.format(ask=HARD, log=log)).demand >= 2
    assert assess(layout.format(ask="how many lines is this?", log=log)).demand <= 1


def test_line_ends_case_and_a_byte_order_mark_change_nothing():
    assert assess("\ufeffFix the Build\r\n\r\nthen push\r\n") == assess("fix the build\nthen push")


TEXT = st.text(st.characters() | st.sampled_from("\0\ud800\n`?'1 "), max_size=300) | st.sampled_from(["yes", "2", ""])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(TEXT, TEXT, st.integers(0, 10**9), st.none() | st.floats(-10, 1e9), st.integers(0, 10**6), st.integers(0, 20))
def test_any_turn_gets_probabilities(text, reply, tokens, gap_s, count, turns):
    past = [PastTurn(Assessment((0, 0, 0, 1)), count, count, count, count)] * turns
    found = ASSESSOR.assess(Prompt(text, previous_reply=reply), past, context_tokens=tokens, gap_s=gap_s)
    assert sum(found.demands) == pytest.approx(1)
    assert min(found.demands) >= 0
    assert found.kind in KINDS
    assert found.size > 0


def test_the_weights_are_small_and_need_no_training_library():
    assert WEIGHTS.stat().st_size < 5_000_000
    code = "import sys, routerd.routing.assessor as a; a.Assessor.load(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "scipy", "sklearn", "pickle"} & set(loaded)
