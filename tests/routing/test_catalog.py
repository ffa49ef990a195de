import msgspec
import pytest

from routerd.errors import UserError
from routerd.routing.catalog import Catalog, ModelSettings
from routerd.routing.route import Route
from routerd.routing.usage import Price, Usage
from tests.support.routing import OPUS, catalog

ONE = Price(1, 1, 1, 1, 1)


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("opus", OPUS),
        (" Opus[1M]", OPUS),
        ("claude-haiku-4-5-20251001", "claude-haiku-4-5"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"),
        ("claude-haiku-4-5@20251001", "claude-haiku-4-5"),
        ("claude-opus-5", "claude-opus-5"),
    ],
)
def test_a_model_is_found_by_any_of_its_names(name, id):
    assert catalog().find(name).id == id


@pytest.mark.parametrize("name", ["claude-opus-9", "gpt-4o", ""])
def test_an_unknown_model_is_unpriced_not_free(name):
    assert catalog().cost(name, Usage(output=1000)) is None


def test_each_kind_of_token_has_its_price():
    million = 10**6
    assert catalog().cost("opus", Usage(*[million] * 5)) == pytest.approx(4 + 20 + 0.2 + 5 + 8)


def test_haiku_is_dearer_for_every_token_of_a_long_request():
    assert catalog().cost("haiku", Usage(cache_read=100_000)) == pytest.approx(0.001)
    assert catalog().cost("haiku", Usage(input=1, cache_read=100_000)) == pytest.approx(0.005, rel=0.001)


def test_an_override_reaches_the_alias_and_the_id():
    changed = Catalog.load({"opus": ModelSettings(price=ONE)})
    assert changed.cost("opus", Usage(output=10**6)) == changed.cost(OPUS, Usage(output=10**6)) == 1
    assert changed.serves(Route("opus", "low")) == 2


def test_an_alias_given_a_new_id_keeps_its_ability_but_not_its_price():
    model = Catalog.load({"opus": ModelSettings(id="claude-opus-9")}).find("opus")
    assert (model.id, model.serves("medium"), model.price) == ("claude-opus-9", 3, None)


def test_a_providers_model_is_found_by_name_and_id():
    found = Catalog.load({"Qwen": ModelSettings(provider="local", id="Qwen3-Coder", serves=2)})
    assert found.find("qwen") is found.find("Qwen3-Coder")
    assert found.serves(Route("qwen")) == 2
    assert found.cost("qwen", Usage(output=5)) is None
    assert "qwen" in found.names


@pytest.mark.parametrize("dollars", [-1, float("nan"), float("inf")])
def test_a_price_is_a_real_sum(dollars):
    with pytest.raises(msgspec.ValidationError, match="input"):
        msgspec.convert(dict.fromkeys(Price.__struct_fields__, dollars), Price)


def test_a_provider_cannot_take_a_name_of_claudes():
    with pytest.raises(UserError, match=r"models\.opus"):
        Catalog.load({"opus": ModelSettings(provider="local")})


def test_remapped_aliases_follow_the_client():
    seen = catalog().remapped({"haiku": "claude-haiku-4-5", "sonnet": "arn:aws:bedrock:profile/x"})
    assert seen.find("haiku").window == 200_000
    assert seen.find("sonnet") is None
    assert catalog().find("haiku").window == 1_000_000


def test_no_model_is_given_an_effort_that_it_lacks():
    assert catalog().find("claude-haiku-4-5").fit("high") is None
    assert catalog().find("claude-sonnet-4-6").fit("xhigh") == "high"


def test_extra_steps_show_more_on_harder_work():
    factors = [catalog().work_factor(Route("sonnet", "high"), demand) for demand in range(4)]
    assert factors == sorted(factors)
    assert factors[3] == pytest.approx(2.4)
