import msgspec
import pytest

from routerd.errors import UserError
from routerd.gateway.settings import ProviderSettings, check_providers
from routerd.routing.catalog import ModelSettings

GOOD = {"api": "openai", "base_url": "http://127.0.0.1:11434/v1"}


@pytest.mark.parametrize(
    ("field", "value", "remedy"),
    [
        ("base_url", "localhost:11434", "must be like"),
        ("base_url", "http://[::1", "must be like"),
        ("base_url", "http://localhost:port/v1", "must be like"),
        ("base_url", "https://me:secret@localhost/v1", "no password"),
        ("base_url", "https://localhost/v1?key=secret", "no password or query"),
        ("api_key_env", "sk-secret", "not hold the key"),
        ("api_key_env", "ANTHROPIC_API_KEY", "a variable of its own"),
    ],
)
def test_a_bad_value_is_explained_and_not_repeated(field, value, remedy):
    with pytest.raises(msgspec.ValidationError, match=remedy) as refusal:
        msgspec.convert(GOOD | {field: value}, ProviderSettings)
    assert value not in str(refusal.value)


def test_a_model_must_name_a_configured_provider():
    providers = {"local": ProviderSettings(**GOOD)}
    check_providers(providers, {"qwen": ModelSettings("local"), "opus": ModelSettings()})
    with pytest.raises(UserError, match=r"Add a \[providers.lokal\] table .* one of: local"):
        check_providers(providers, {"qwen": ModelSettings("lokal")})
