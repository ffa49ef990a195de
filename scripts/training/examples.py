"""Labelled turns: recorded conversations, and the written prompts in scripts/prompts."""

import json
import random
from collections import Counter
from pathlib import Path
from statistics import fmean
from zlib import crc32

from msgspec import Struct

from routerd.routing.assessor import SIZES
from routerd.routing.facts import Prompt
from routerd.routing.offer import accepted
from routerd.routing.reading import BRIEF, read
from scripts.training.lexicon import LEXICON, WRITTEN

WRITTEN_GROUPS = 20
DERIVED = ("offers", "variations")  # sources made from other written prompts
USUAL_CONTEXT, OUTPUT_PER_REQUEST = 80_000, 750
WRITE_PRICE, OUTPUT_PRICE = 40, 100  # against a cache read

VARIATIONS = 700
FOREIGN = ("french", "german", "italian", "portuguese", "spanish")  # the frames below are English
ASIDES = (
    "Here is the backlog, for context only:\n{notes}\n\nAll I need today: {ask}",
    "{ask}\n\nFYI, notes from the planning meeting, nothing to act on:\n{notes}",
    "Last week was rough. {prose}. That is all dealt with. Anyway, {ask}",
    "{prose}. But those are for another day. For now just {ask}.",
    "{ask}. Nothing else. The bigger items ({hard}) can wait.",
    "Don't {hard}, just {ask}",
    "no need to {hard}. only {ask}",
    "{ask}, and do not {hard}",
    "I was going to ask you to {hard}, but never mind. {ask}",
    "{notes}\n\n{ask}",
)
PADDINGS = (
    "Hi! Sorry to bother you, I know it has been a long day and I have been going back and forth on this with the team "
    "for a while. I am fairly new to the project and want to get it right. Could you please {ask}? Thanks a lot.",
    "quick one: {ask}",
    "should be simple, just {ask}",
    "URGENT, this is really important and critical for us: {ask}",
    "ok so can you {ask} pls",
)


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
    turns = read_lines(path)
    usual = {
        demand: fmean(_work(turn) for turn in turns if turn["label"]["demand"] == demand)
        for demand in {turn["label"]["demand"] for turn in turns}
    }
    return [
        Example(
            Prompt(
                turn["prompt"],
                turn["entry"],
                turn["has_image"],
                previous_reply_asked=turn["prev_reply_asked"],
                after_machine_turn=turn["after_machine_turn"],
            ),
            turn["label"]
            | {"size": min(SIZES, key=lambda size: abs(size - _work(turn) / usual[turn["label"]["demand"]]))},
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
        for turn in turns
    ]


def _work(turn: dict) -> float:
    """What a turn cost after its first request, had it begun with the usual context, in tokens read from the cache."""
    later = max(turn["calls"] - 1, 0)
    reread = max(turn["cache_read_tokens"] - turn["first_call_cache_read"] - later * turn["context_tokens"], 0)
    growth = max(turn["cache_write_tokens"] - turn["first_call_cache_write"], 0)
    output = turn["output_tokens"] or OUTPUT_PER_REQUEST * turn["calls"]
    return later * USUAL_CONTEXT + reread + WRITE_PRICE * growth + OUTPUT_PRICE * output


def written(folder: Path = WRITTEN) -> list[Example]:
    """Each prompt as a session of its own, after the prompt that it follows."""
    examples = []
    for path in sorted(folder.glob("*.jsonl")):
        for number, row in enumerate(read_lines(path)):
            session = f"{path.stem}:{number}"
            group = f"written-{crc32(row.get('after', row['prompt']).encode()) % WRITTEN_GROUPS}"
            # Sizes and pauses are drawn at random, so that they tell nothing.
            draw = random.Random(session)
            size, gap_s = draw.choice((0, draw.randrange(15_000, 45_000))), None
            if "after" in row:
                requests = draw.choice((0, draw.randint(2, 20), draw.randint(2, 20)))
                counts = {"requests": requests, "tool_calls": requests, "files_edited": draw.choice((0, requests // 4))}
                examples.append(Example(Prompt(row["after"]), None, group, session, path.stem, size, None, counts))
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
            if offer := accepted(read(prompt.text, LEXICON), reply, LEXICON):
                label = row["label"] | {"follows": False, "reaction": "none"}
                examples.append(Example(Prompt(offer), label, group, f"{session}:offer", "offers"))
    return examples + _variations(examples)


def _variations(examples: list[Example]) -> list[Example]:
    """Prompts that stand alone, again with padding, or with talk of hard work that they do not ask for."""
    draw = random.Random(0)
    alone = [
        example
        for example in examples
        if example.label and not example.label["follows"] and example.label["reaction"] == "none"
        if example.source not in DERIVED and example.prompt.entry == "typed"
        if len(example.prompt.text) < BRIEF and example.prompt.text.isascii() and example.source not in FOREIGN
    ]
    varied = []
    for number, example in enumerate(draw.sample(alone, min(VARIATIONS, len(alone)))):
        kin = [other for other in alone if other.group == example.group and other is not example]
        hard = [other.prompt.text.rstrip(".?") for other in kin if other.label["demand"] >= 2] or [""]
        frame = draw.choice(ASIDES + PADDINGS if example.label["demand"] < 2 else PADDINGS)
        text = frame.format(
            ask=example.prompt.text.rstrip("."),
            hard=draw.choice(hard),
            notes="\n".join(f"- {note}" for note in draw.choices(hard, k=draw.randint(3, 9))),
            prose=". ".join(draw.choices(hard, k=draw.randint(3, 9))),
        )
        size = example.context_tokens
        varied.append(Example(Prompt(text), example.label, example.group, f"varied:{number}", "variations", size))
    return varied


def folds(examples: list[Example], count: int) -> list[frozenset[str]]:
    """The groups, dealt largest first to the smallest fold. Written prompts do not change where an author goes."""
    dealt: list[set[str]] = [set() for _ in range(count)]
    for is_written in (False, True):
        sizes = Counter(example.group for example in examples if bool(example.source) == is_written)
        for group, _ in sizes.most_common():
            min(dealt, key=lambda fold: sum(sizes[name] for name in fold)).add(group)
    return [frozenset(fold) for fold in dealt]
