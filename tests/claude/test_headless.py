import json

from hypothesis import given
from hypothesis import strategies as st

from routerd.claude import headless

NAMES = st.sampled_from(["type", "subtype", "message", "content", "text", "input", "result", "errors", "origin"])
WORDS = st.sampled_from(["assistant", "system", "result", "tool_use", "ui_log"]) | st.text(max_size=3)
VALUES = st.recursive(st.none() | st.integers() | WORDS, lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner))


@given(WORDS, st.dictionaries(NAMES, VALUES))
def test_any_object_is_an_event_that_can_be_asked_anything(kind, fields):
    event = headless.decode(json.dumps(fields | {"type": kind}).encode())

    assert all(isinstance(text, str) for text in (event.said, event.notice, *event.tool_calls))


@given(st.binary().filter(lambda line: not line.lstrip().startswith(b"{")))
def test_any_other_line_is_the_clients_own_words(line):
    assert headless.decode(line) is None
