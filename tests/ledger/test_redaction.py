import re

import pytest

from routerd.ledger.redaction import MAX_CHARACTERS, PATTERNS, redact


@pytest.mark.parametrize(("pattern", "example"), PATTERNS)
def test_each_pattern_hides_its_example(pattern, example):
    assert re.search(pattern, example)
    assert "hunter2" not in redact(f"use {example}")
    assert redact(redact(example)) == redact(example)


@pytest.mark.parametrize(
    "text",
    ["DB_PASSWORD=hunter2", "export OPENAI_API_KEY='hunter2'", "client_secret: hunter2", "my password is hunter2"],
)
def test_secrets_as_people_paste_them(text):
    assert "hunter2" not in redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "fix the password reset flow so that the token expires",
        "revert 4872083c04a1b2c3d4e5f60718293a4b5c6d7e8f in https://example.com:8080/a/b",
        "rename getUserByIdAndOrganisation in src/components/Oauth2/SomeVeryLongFolderName/index.ts",
    ],
)
def test_ordinary_prompts_are_left_alone(text):
    assert redact(text) == text


def test_a_secret_is_not_cut_in_half_by_the_length_limit():
    kept = redact(" " * (MAX_CHARACTERS - 14) + "sk-ant-hunter2hunter2hunter2" + " more" * 10**6)
    assert len(kept) == MAX_CHARACTERS
    assert "hunter2" not in kept
