import pytest

from routerd.ledger.evidence.outcome import deciding
from routerd.ledger.records import Evidence


@pytest.mark.parametrize(
    ("signs", "ending", "outcome"),
    [
        ("", "answer", None),
        ("tests:good", "answer", "good"),
        ("tests:good reaction:bad", "answer", "bad"),
        ("interrupt:bad reaction:good", "interrupted", "good"),
        ("reaction:good revert:bad", "answer", "bad"),
        ("feedback:good revert:bad", "answer", "good"),
        ("feedback:good feedback:bad", None, "bad"),
        ("stronger:bad", "error", None),
        ("feedback:bad", "error", "bad"),
    ],
)
def test_the_outcome_of_signs_in_order_of_time(signs, ending, outcome):
    evidence = [Evidence(str(at), "turn", at, *sign.split(":")) for at, sign in enumerate(signs.split())]
    sign = deciding(evidence, ending)
    assert (sign and sign.verdict) == outcome
