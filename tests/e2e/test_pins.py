"""The user's choice wins."""

import pytest

from tests.support.dialogue import CHORE, HARD, SEARCH, delegating, lines_shown, models


def test_a_tag_pins_the_session_through_a_restart_until_cleared(user, api):
    assert "Pinned to sonnet/high" in lines_shown(user, f"{CHORE} #!sonnet/high")[0]
    user.run("routerd", "restart")
    user.claude(HARD, "--continue")
    user.claude(f"#!clear {HARD}", "--continue")
    assert api.routes[:2] == ["sonnet/high"] * 2
    assert models(api.requests)[2] == "opus"
    assert "#!" not in api.requests[-1].text


def test_a_tag_alone_costs_no_request(user, api):
    assert "Pinned to opus" in user.claude("#!opus").stdout
    assert "haiku, sonnet, opus" in user.claude("#!sonet").stdout
    assert api.requests == []


def test_an_unknown_name_breaks_no_turn(user, api):
    assert "haiku, sonnet, opus" in lines_shown(user, f"#!sonet {CHORE}")[0]
    assert len(api.requests) == 1


def test_a_full_id_is_a_name(user, api):
    user.claude(f"#!claude-sonnet-4-6 {CHORE}")
    assert api.requests[0].model == "claude-sonnet-4-6"


def test_noroute_skips_one_prompt(user, api):
    user.claude(f"{CHORE} !noroute")
    user.claude(CHORE)
    assert api.requests[0].prompt == CHORE
    assert api.routes[0] == "opus/medium"
    assert models(api.requests)[1] == "haiku"


@pytest.mark.parametrize(
    ("flags", "route"),
    [(["--model", "opus"], "opus/medium"), (["--model=sonnet"], "sonnet/medium"), (["--effort", "high"], "opus/high")],
)
def test_a_flag_is_a_pin(user, api, flags, route):
    user.claude(CHORE, *flags)
    user.claude("use haiku for this: git status", "--continue", *flags)
    user.claude(CHORE, "--continue")
    assert api.routes[::2] == [route, route]


def test_a_flag_in_the_prompt_is_text_and_the_default_model_is_no_pin(user, api):
    user.claude("commit the change to the --model flag and push", "--model", "default")
    assert models(api.requests) == ["haiku"]


def test_a_command_keeps_the_route_that_it_names_and_takes_tags(user, api):
    commands = user.claude_folder / "commands"
    commands.mkdir()
    (commands / "ship.md").write_text("---\nmodel: opus\n---\ncommit this and push")
    (commands / "look.md").write_text("look at $ARGUMENTS")
    user.claude("/ship")
    user.claude("/look #!sonnet/low this")
    assert api.routes == ["opus/medium", "sonnet/low"]
    assert "#!" not in api.requests[1].text


def test_a_resumed_session_gives_a_definition_what_it_names_and_the_users_own_for_the_rest(user, api):
    for name, half in (
        ("commands/deep", "effort: max"),
        ("agents/deep", "effort: max"),
        ("agents/mid", "model: sonnet"),
    ):
        path = user.claude_folder / f"{name}.md"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"---\nname: {path.stem}\ndescription: Helps\n{half}\n---\nHelp.")
    api.script = lambda seen: delegating(kind="deep")(seen) if seen.prompt != CHORE else None
    user.claude(CHORE)
    user.claude("/deep", "--continue")
    user.claude(CHORE, "--continue", "--agent", "mid")
    assert api.routes[1:] == ["opus/max"] * 3 + ["sonnet/medium"]


def test_a_search_agent_runs_on_haiku_under_an_opus_turn(user, api):
    api.script = delegating()
    user.claude(HARD)
    assert models(api.requests) == ["opus", "haiku", "opus"]


def test_an_agent_inherits_a_pin_unless_its_prompt_has_a_tag(user, api):
    api.script = delegating()
    user.claude(f"#!sonnet {HARD}")
    api.script = delegating(f"#!opus/low {SEARCH}")
    user.claude(HARD, "--continue")
    assert models(api.requests) == ["sonnet", "sonnet", "sonnet", "sonnet", "opus", "sonnet"]
    assert api.requests[4].prompt == SEARCH


@pytest.mark.parametrize(
    ("frontmatter", "call", "model"),
    [
        ("", {}, "haiku"),
        ("model: opus\n", {}, "opus"),
        ("model: sonnet\n", {}, "sonnet"),
        ("", {"model": "opus"}, "opus"),
        ("", {"effort": "max"}, "opus"),
    ],
)
def test_a_model_named_by_an_agents_definition_or_caller_is_obeyed(user, api, frontmatter, call, model):
    (user.project / ".claude/agents").mkdir(parents=True)
    definition = f"---\nname: finder\ndescription: Finds\n{frontmatter}---\nFind things."
    (user.project / ".claude/agents/any.md").write_text(definition)
    api.script = delegating(kind="finder", **call)
    user.claude(HARD)
    assert models(seen for seen in api.requests if seen.agent) == [model]


def test_the_subagent_variable_is_obeyed_even_where_it_names_the_sessions_own_model(user, api):
    api.script = delegating()
    user.claude(HARD, env={"CLAUDE_CODE_SUBAGENT_MODEL": "opus"})
    assert models(api.requests) == ["opus"] * 3


def test_a_fork_follows_the_route_that_holds_its_context(user, api):
    api.script = lambda seen: delegating(HARD, "fork")(seen) if len(api.requests) == 1 else None
    user.claude(CHORE, env={"CLAUDE_CODE_FORK_SUBAGENT": "1"})
    assert models(seen for seen in api.requests if seen.agent)[0] == "haiku"


def test_marker_output_names_any_model_for_the_users_own_proxy(user, api):
    user.configure("[gateway]\nmarker = true")
    api.script = delegating()
    user.claude(f"#!gpt-4o {CHORE}")
    user.claude("again", "--continue")
    prompts = [seen.prompt for seen in api.requests]
    assert prompts[:2] == [f"{CHORE}\n\n[LUNAROUTE:gpt-4o]", f"{SEARCH}\n\n[LUNAROUTE:gpt-4o]"]
    assert prompts[3] == "again\n\n[LUNAROUTE:gpt-4o]"
    assert set(api.routes) == {"opus/medium"}
