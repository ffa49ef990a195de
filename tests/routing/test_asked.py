import pytest
from hypothesis import given
from hypothesis import strategies as st

from routerd.routing.asked import asks_for_thought, model_asked_for
from routerd.routing.catalog import Catalog, ModelSettings

CATALOG = Catalog.load({"qwen": ModelSettings(provider="local")})


@pytest.mark.parametrize(
    ("text", "model", "effort"),
    [
        ("use haiku, list the open branches", "haiku", None),
        ("Use Opus for this one: why does the lock leak?", "opus", None),
        ("please use sonnet to write the changelog", "sonnet", None),
        ("rename the helper. Use haiku.", "haiku", None),
        ("rename the helper (use haiku)", "haiku", None),
        ("can you use opus with high effort for this?", "opus", "high"),
        ("switch to opus/low and carry on", "opus", "low"),
        ("try it again with opus", "opus", None),
        ("with sonnet: summarise the diff", "sonnet", None),
        ("opus please, this one is tricky", "opus", None),
        ("haiku is enough for this: bump the version", "haiku", None),
        ("have opus review the locking in the scheduler", "opus", None),
        ("don't use opus, use haiku", "haiku", None),
        ("use sonnet not opus for this", "sonnet", None),
        ("use opus 5.5 for this", "claude-opus-5-5", None),
        ("use claude-sonnet-5-6 for this one", "claude-sonnet-5-6", None),
        ("use opus 9 for this", "opus", None),
        ("review this diff using opus", "opus", None),
        ("use qwen for this", "qwen", None),
        ("log line\n" * 5000 + "what failed? use haiku", "haiku", None),
        ("usa opus para esto: revisa el planificador", "opus", None),
        ("utilise haiku pour lister les branches", "haiku", None),
        ("nimm bitte Opus dafür", "opus", None),
        ("use o sonnet para isso", "sonnet", None),
        ("используй opus, найди причину", "opus", None),
        ("请用opus分析这个死锁", "opus", None),
        ("haikuを使ってブランチを一覧して", "haiku", None),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_model_asked_for(text, model, effort):
    pin = model_asked_for(text, CATALOG)
    assert (pin.model, pin.effort) == (model, effort)


@pytest.mark.parametrize(
    "text",
    [
        "don't use opus for this",
        "no need to use opus, it is a typo",
        "never use haiku",
        "write a haiku about rebasing",
        "why did you use opus for this?",
        "should I use sonnet or opus?",
        "update the opus price in the README",
        "use opus to encode the audio track",
        "use haiku as the default in config.py",
        "make the summariser use haiku",
        "for the title generator, use haiku",
        "we are summarising tickets using haiku",
        "stop using opus",
        "the id is outdated, use claude-opus-5-6",
        "use haiku-client for the requests",
        'the banner should say "use opus for this"',
        "add `use opus` to the docs",
        "what does this do?\n```\nuse haiku;\n```",
        "```\n" + "code\n" * 5000 + "use haiku;\n```",
        "> use opus for this\nwho wrote that?",
        "log\n" * 500 + "use opus for this\n" + "log\n" * 500,
        "no uses opus para esto",
        "не используй opus",
        "nutze opus nicht",
        "不要用opus",
        "opusを使っている箇所を探して",
    ],
    ids=lambda value: value[-30:],
)
def test_a_model_only_mentioned(text):
    assert model_asked_for(text, CATALOG) is None


def test_thought_is_asked_for_only_as_an_order():
    assert asks_for_thought("ultrathink: how should the cache be keyed?")
    assert asks_for_thought("Key the cache. Think hard about eviction")
    assert not asks_for_thought("I think hard links would do")
    assert not asks_for_thought("document the ultrathink keyword")
    assert not asks_for_thought("don't think hard about it")


@given(st.lists(st.sampled_from(["use", "opus", "ſonnet", "haİku", "/", "low", "```", '"', "\n", ",", " ", "用"])))
def test_any_text_gives_a_known_model_or_none(words):
    pin = model_asked_for(" ".join(words), CATALOG)
    assert pin is None or pin.model in CATALOG.names
