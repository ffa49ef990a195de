import json
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from routerd.claude.transcripts import Transcript
from routerd.routing.usage import Usage
from tests.support.transcripts import Script


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "session.jsonl"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        transcript = Transcript(path)
        return list(transcript.read()), +transcript.skipped

    return read


def test_a_response_split_over_lines_counts_once_at_its_final_size(read):
    script = Script().ask("go")
    for output, stop in ((9, None), (9, None), (159, "end_turn")):
        script.answer(id="msg_1", output=output, stop=stop, write=10, long=20)
    script.answer(id="msg_2", output=4, stop=None)
    ((exchange,), skipped) = read(script.text)
    whole, cut = exchange.responses.values()
    assert (whole.usage, whole.complete, cut.complete, skipped) == (Usage(3, 159, 0, 10, 20), True, False, {})


def test_only_a_prompt_that_was_answered_begins_an_exchange(read):
    script = Script().ask([{"type": "image"}, {"type": "text", "text": "look"}]).use("Read", {"file_path": "/a"})
    script.add("system", subtype="compact_boundary").ask("The story so far", isCompactSummary=True).answer()
    script.ask("<command-name>/model</command-name>").ask("<local-command-stdout>Set</local-command-stdout>")
    script.ask("<bash-input>ls</bash-input>").ask("never answered").ask("[Request interrupted by user]")
    script.ask(
        "<command-message>x</command-message>\n<command-name>/fix</command-name>\n<command-args>it</command-args>"
    )
    script.ask("Fix $ARGUMENTS", isMeta=True).answer(stop=None).ask("[Request interrupted by user]")
    script.ask("<task-notification>done</task-notification>").use("Bash", {"command": "ls"})
    script.answer("<synthetic>").lines[-1]["isApiErrorMessage"] = True
    exchanges, _ = read(script.text)
    assert [(e.prompt[:7], e.entry, e.ending, len(e.responses)) for e in exchanges] == [
        ("look", "typed", "answer", 2),
        ("/fix it", "slash", "interrupted", 1),
        ("<task-n", "notification", "error", 1),
    ]
    assert (exchanges[0].has_image, exchanges[0].compacted, exchanges[1].chose_route) == (True, True, True)


def test_bad_lines_are_skipped_and_counted(read):
    script = Script().ask("go").add("hologram").add("assistant", message={"role": "assistant"}, costUSD=1)
    script.answer(output=-5).answer().lines[-1]["timestamp"] = "0001-01-01T00:00:00"
    good, nested = Script().answer().text, '{"a":' * 10**5
    ((exchange,), skipped) = read(f"{script.text}{good[:90]}\n[1]\n{nested}\n{good}{good[:200]}")
    assert len(exchange.responses) == 1
    assert skipped == {"torn": 3, "unknown": 3, "older": 2}


def test_a_file_saved_untidily_reads_the_same(read):
    text = Script().ask("go é").use("Bash", {"command": "ls"}, "half \ud83d").answer().text
    (exchange,), _ = clean = read(text)
    assert [call.output for call in exchange.tools.values()] == ["half ?"]
    assert read(b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").rstrip().encode()) == clean


def test_a_file_whose_name_is_not_text_still_names_a_session():
    assert Transcript(Path("c\udcff.jsonl"))._session == "c?"


def test_a_tools_own_fields_may_hold_anything(read):
    ((exchange,), skipped) = read(Script().ask("go").use("mcp", {"command": [1], "file_path": {}}, 7, failed=True).text)
    assert (len(exchange.tools), skipped) == (1, {})


def test_an_older_client_kept_subagents_in_the_same_file(read):
    script = Script().ask("go").answer(stop="tool_use").ask("search").answer().answer()
    for line in script.lines[2:4]:
        line["isSidechain"] = True
    exchanges, _ = read(script.text)
    assert [(each.entry, len(each.responses)) for each in exchanges] == [("typed", 2), ("subagent", 1)]


WHOLE = Script().ask("one").use("Bash", {"command": "ls"}).answer().ask("two").answer(id="m", output=9).answer(id="m")


@given(st.lists(st.integers(0, len(WHOLE.text)), max_size=4).map(sorted))
def test_reading_a_growing_file_goes_on_where_it_stopped(tmp_path_factory, cuts):
    path = tmp_path_factory.getbasetemp() / "growing.jsonl"
    transcript, exchanges = Transcript(path), {}
    for cut in (*cuts, None):
        path.write_text(WHOLE.text[:cut])
        exchanges |= {exchange.id: exchange for exchange in transcript.read()}
    assert list(exchanges.values()) == list(Transcript(path).read())
    assert [exchange.prompt for exchange in transcript.read()] == ["two"]


@given(st.data())
def test_no_value_in_any_field_stops_the_reading(tmp_path_factory, data):
    lines = json.loads(json.dumps(WHOLE.lines))
    holder = data.draw(st.sampled_from([part for line in lines[:-1] for part in (line, line["message"])]))
    holder[data.draw(st.sampled_from(sorted(holder)))] = data.draw(st.sampled_from([None, 1e308, "", [[]], {}, True]))
    path = tmp_path_factory.getbasetemp() / "odd.jsonl"
    path.write_text("\n".join(map(json.dumps, lines)))
    assert any("m" in exchange.responses for exchange in Transcript(path).read())


def test_a_line_needs_little_more_than_its_model_and_usage(read):
    usage = {"output_tokens": 7, "cache_creation": {"ephemeral_5m_input_tokens": 20, "ephemeral_1h_input_tokens": 30}}
    answer = {"type": "assistant", "message": {"model": "m", "usage": usage}, "cwd": None, "isSidechain": None}
    lines = [{"type": "user", "message": {"content": "go"}}, *(answer | {"requestId": id} for id in "aab")]
    ((exchange,), skipped) = read("\n".join(map(json.dumps, lines)))
    assert [response.usage for response in exchange.responses.values()] == [Usage(0, 7, 0, 20, 30)] * 2
    assert (exchange.session, exchange.entry, skipped) == ("session", "typed", {})
    assert exchange.at == pytest.approx(time.time(), abs=600)  # the file's own time


def test_interrupts_and_notifications_are_known_by_their_fields_in_any_wording(read):
    script = Script().ask("go").answer(stop=None).ask("Stopped", interruptedMessageId="msg_1")
    exchanges, _ = read(script.ask("The task is done", origin={"kind": "task-notification"}).answer().text)
    assert [(each.entry, each.ending) for each in exchanges] == [("typed", "interrupted"), ("notification", "answer")]


@pytest.mark.parametrize(
    ("name", "session", "agent"),
    [("s/subagents/agent-a1.jsonl", "s", "a1"), ("subagents/shop/s.jsonl", "s", None)],
)
def test_a_files_place_names_its_session_and_subagent(tmp_path, name, session, agent):
    script = Script().ask("go").answer()
    for line in script.lines:
        del line["sessionId"]
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text(script.text)
    assert [(each.session, each.agent) for each in Transcript(tmp_path / name).read()] == [(session, agent)]
