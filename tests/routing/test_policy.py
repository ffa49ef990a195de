import pytest

from routerd.errors import UserError
from routerd.routing.catalog import Catalog, ModelSettings
from routerd.routing.policy import Policy, Rule


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (Policy(ladder=("haiku/low", "sonet/high")), r"routing\.ladder: 'sonet/high'.*haiku, sonnet, opus"),
        (Policy(ladder=("opus/huge",)), "low, medium, high"),
        (Policy(ladder=("qwen",)), r"no price.*\[models\.qwen\]"),
        (Policy(ceiling="gpt"), r"routing\.ceiling"),
        (Policy(floor="opus", ceiling="sonnet"), "above the ceiling"),
        (Policy(matrix=(Rule("opus"), Rule("opus", kind=("docs", "poem")))), r"matrix\[1\]\.kind: 'poem'"),
        (Policy(matrix=(Rule("gpt"),)), r"matrix\[0\]\.route"),
    ],
)
def test_a_mistake_names_its_key_and_remedy(policy, message):
    with pytest.raises(UserError, match=message):
        policy.check(Catalog.load({"qwen": ModelSettings(provider="local")}))


def test_letter_case_does_not_matter():
    policy = Policy(ladder=("Haiku/LOW",), floor="Haiku", ceiling="OPUS", matrix=(Rule("Opus/Low", "Hard"),))
    assert policy.check(Catalog.load()) is None
