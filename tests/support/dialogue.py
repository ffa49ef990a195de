"""Prompts of known demand, and replies that several tests script."""

import json

from tests.support.api import Reply

CHORE = "commit this and push"
HARD = (
    "Design a multi-region replication architecture for our database that keeps linearizable writes under network "
    "partitions. Compare consensus protocols and plan a zero-downtime migration."
)
SEARCH = "Find all files that import paginate and list their paths."
LARGE_WARM = Reply(usage={"cache_read_input_tokens": 148_000, "cache_creation_input_tokens": 2_000})


def models(requests):
    return [seen.route.partition("/")[0] for seen in requests]


def lines_shown(machine, prompt, *flags):
    """What routerd tells the user during one `claude -p` turn."""
    output = machine.claude(prompt, "--output-format", "stream-json", "--verbose", *flags).stdout
    return [record["text"] for record in map(json.loads, output.splitlines()) if record.get("subtype") == "ui_log"]


def delegating(prompt=SEARCH, kind="Explore", **more):
    """A script in which the main conversation starts one subagent in each turn."""
    call = {"description": "Help", "prompt": prompt, "subagent_type": kind, "run_in_background": False} | more
    return lambda seen: Reply(tools=[("Agent", call)]) if not seen.agent and seen.step == 0 else None
