"""Small requests, and the reading of their answers."""

import json

TOOL = {"name": "Read", "description": "Reads a file", "input_schema": {"type": "object"}}


def question(model, *messages, **fields):
    messages = list(messages) or [{"role": "user", "content": "hello"}]
    return {"model": model, "max_tokens": 32_000, "stream": True, "tools": [TOOL], "messages": messages} | fields


async def streamed(response):
    return [json.loads(line[5:]) for line in (await response.text()).split("\n") if line.startswith("data:")]


async def complaint(response):
    return (await response.json())["error"]["message"]
