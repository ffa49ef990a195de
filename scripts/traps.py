"""Check the route of prompts that fool keyword rules, as `routerctl explain` previews them.

uv run python scripts/traps.py TRAPS.jsonl

Each line has `kind`, `prompt`, `after` (the prompt before, or null), `serves_at_least` and `serves_at_most`.
"""

import argparse
import json
from pathlib import Path

from routerd.routing.assessor import Assessor
from routerd.routing.catalog import Catalog
from routerd.routing.facts import Prompt
from routerd.routing.policy import DIALS, Policy
from routerd.routing.router import Router


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("traps", type=Path)
    traps = [json.loads(line) for line in parser.parse_args().traps.read_bytes().splitlines() if line.strip()]
    catalog, assessor = Catalog.load(), Assessor.load()
    for dial in DIALS:
        router, missed = Router(Policy(dial), catalog, assessor), []
        for trap in traps:
            decision = router.preview(Prompt(trap["prompt"]), Prompt(trap["after"]) if trap["after"] else None)
            if not trap["serves_at_least"] <= catalog.serves(decision.route) <= trap["serves_at_most"]:
                missed.append(f"  {trap['kind']}: {decision.route} ({'; '.join(decision.reasons[:2])})")
        print(f"{dial}: {len(traps) - len(missed)} of {len(traps)} pass", *missed, sep="\n")


if __name__ == "__main__":
    main()
