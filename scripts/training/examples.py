"""Labelled turns: recorded conversations, and the written prompts in scripts/prompts."""

import json
import random
from collections import Counter
from pathlib import Path
from zlib import crc32

from msgspec import Struct

from routerd.routing.facts import Prompt

WRITTEN = Path(__file__).parent.parent / "prompts"
FOLDS = 5


class Example(Struct):
    prompt: Prompt
    label: dict | None  # None for a prompt that is only there to come before another
    group: str  # examples of one group are held out together
    session: str
    source: str = ""  # the file of a written prompt; empty for a recorded turn
    context_tokens: int = 0
    gap_s: float | None = None
    counts: dict = {}  # PastTurn's fields, once the turn is over


def read_lines(path: Path) -> list[dict]:
    with path.open(encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def recorded(path: Path) -> list[Example]:
    return [
        Example(
            Prompt(
                turn["prompt"],
                turn["entry"],
                turn["has_image"],
                previous_reply_asked=turn["prev_reply_asked"],
                after_machine_turn=turn["after_machine_turn"],
            ),
            turn["label"],
            group=turn["author"],
            session=turn["session"],
            context_tokens=turn["context_tokens"],
            gap_s=turn["gap_s"],
            counts={
                "requests": turn["calls"],
                "output_tokens": turn["output_tokens"] or 0,
                **{name: turn[name] for name in ("tool_calls", "tool_errors", "files_edited", "interrupted")},
            },
        )
        for turn in read_lines(path)
    ]


def written(folder: Path = WRITTEN) -> list[Example]:
    """Each prompt as a session of its own, after the prompt that it follows."""
    examples = []
    for path in sorted(folder.glob("*.jsonl")):
        for number, row in enumerate(read_lines(path)):
            session = f"{path.stem}:{number}"
            group = f"written-{crc32(row.get('after', row['prompt']).encode()) % (4 * FOLDS)}"
            # Sizes and pauses are drawn at random, so that they tell nothing.
            draw = random.Random(session)
            size, gap_s = draw.choice((0, draw.randrange(15_000, 45_000))), None
            if "after" in row:
                examples.append(Example(Prompt(row["after"]), None, group, session, path.stem, size))
                size, gap_s = size + draw.randrange(30_000), draw.choice((None, draw.lognormvariate(4, 1.5)))
            reply = row.get("reply", "")
            prompt = Prompt(
                row["prompt"],
                row.get("entry", "typed"),
                previous_reply=reply,
                previous_reply_asked=reply.rstrip().endswith(("?", "？")),
                agent_type=row.get("agent_type", ""),
            )
            examples.append(Example(prompt, row["label"], group, session, path.stem, size, gap_s))
    return examples


def folds(examples: list[Example]) -> list[frozenset[str]]:
    """The groups, dealt largest first to the smallest fold. Written prompts do not change where an author goes."""
    dealt: list[set[str]] = [set() for _ in range(FOLDS)]
    for is_written in (False, True):
        sizes = Counter(example.group for example in examples if bool(example.source) == is_written)
        for group, _ in sizes.most_common():
            min(dealt, key=lambda fold: sum(sizes[name] for name in fold)).add(group)
    return [frozenset(fold) for fold in dealt]
