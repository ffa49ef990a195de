import pytest
from hypothesis import given
from hypothesis import strategies as st

from routerd.routing.catalog import Catalog
from routerd.routing.tags import Tagged, read

CATALOG = Catalog.load()
PIECES = st.lists(
    st.sampled_from(["#!", "opus", "/high", "`", "```", "\n", " ", "!noroute", "x", "clear", "\r\n", "["])
)


@pytest.mark.parametrize(
    ("text", "rest", "model", "effort"),
    [
        ("#!sonnet", "", "sonnet", None),
        ("#!Opus/HIGH fix it", "fix it", "opus", "high"),
        ("fix #!haiku this", "fix this", "haiku", None),
        ("fix it\r\n#!opus\r\nplease", "fix it\r\n\r\nplease", "opus", None),
        ("#!sonnet, then commit", "then commit", "sonnet", None),
        ("    #!sonnet go", "go", "sonnet", None),
        ("#!opus[1m]/low go", "go", "opus[1m]", "low"),
        ("#!claude-opus-9 go", "go", "claude-opus-9", None),
        ("#!haiku or #!opus go", "or go", "opus", None),
        ("```\ncode\n```\n#!opus", "```\ncode\n```", "opus", None),
        ("a ` stray\n#!opus `b`", "a ` stray\n`b`", "opus", None),
        ("\ufeff#!opus go", "\ufeffgo", "opus", None),
        ("#!opus修复这个", "修复这个", "opus", None),
        ("修复这个\u3000#!opus", "修复这个", "opus", None),
    ],
)
def test_a_tag_is_read_and_removed(text, rest, model, effort):
    tagged = read(text, CATALOG)
    assert (tagged.text, tagged.pin.model, tagged.pin.effort, tagged.alone) == (rest, model, effort, not rest)


@pytest.mark.parametrize(
    "text",
    [
        "#!/usr/bin/env python",
        "#![allow(dead_code)]",
        "what does `#!sonnet` do?",
        "see\n```sh\n#!opus\n```",
        "see\r\n~~~\r\n#!opus\r\n~~~\r\n",
        "see\n```\n#!opus",
        "see ```a #!opus b``` here",
        "see ```\n#!opus\n``` here",
        "see ``a ` #!opus`` here",
        "code:\n\n    #!opus\n",
        "> #!opus",
        '<pasted_content id="1">\n#!opus\n</pasted_content id="1">',
        "https://example.com/#!opus",
        "is !noroute a flag?",
        "a!noroute",
    ],
)
def test_other_text_is_left_alone(text):
    assert read(text, CATALOG) == Tagged(text)


def test_an_unknown_name_stays_in_the_text():
    assert read("#!sonet fix it", CATALOG) == Tagged("#!sonet fix it", unknown="sonet")
    assert read(" #!opus/hihg\n", CATALOG).alone


def test_clear_and_noroute():
    assert read("#!CLEAR go", CATALOG) == Tagged("go", released=True)
    assert read("go !NoRoute \r\n", CATALOG) == Tagged("go", noroute=True)


@given(PIECES)
def test_only_what_was_obeyed_is_removed(pieces):
    text = "".join(pieces)
    tagged = read(text, CATALOG)
    assert tagged.text == text or tagged.pin or tagged.released or tagged.noroute
    assert tagged.text.count("`") == text.count("`")
