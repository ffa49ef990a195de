"""Turn the files that a prompt is about into the facts that routing uses."""

from collections.abc import Sequence

from routerd.code.critical import Critical, spaced
from routerd.code.locate import Found
from routerd.code.mentions import Mentions
from routerd.code.paths import folder_of
from routerd.code.risk import Risks, combined
from routerd.code.settings import Weights
from routerd.routing.facts import CodeFacts, LocatedFile

# How sure it is that the work touches a file found in this way, where it is the best found.
CERTAINTY = {
    "named": 1.0,
    "stack trace": 0.9,
    "symbol": 1.0,
    "folder": 0.6,
    "recent": 0.85,
    "one of that name": 0.5,
    "words": 0.65,
}
ANY_IN_FOLDER = 0.9  # where a named folder is critical throughout, it does not matter which file is meant
SURE = 0.7  # below this, a critical file adds risk, but does not make the work critical
PLAUSIBLE = 0.4  # below this, the best file does not even say where the work is
WORTH_SAYING = 0.15  # the risk from which a guess is given as a reason
RIVAL = 0.6  # a file with this share of the best score may be touched as well


def code_facts(
    found: Sequence[Found], mentions: Mentions, risks: Risks, critical: Critical, weights: Weights
) -> CodeFacts:
    files = tuple(LocatedFile(each.path, each.why, risks.of(each.path, each.symbol).value) for each in found)
    risk, is_critical, reasons, area = 0.0, False, [], ""
    if found:
        likely = [(_certainty(each, found[0]), each) for each in found if _is_likely(each, found[0])]
        certainty, worst = max(likely, key=lambda pair: pair[0] * risks.of(pair[1].path, pair[1].symbol).value)
        measured = risks.of(worst.path, worst.symbol)
        verb = "touches" if certainty >= SURE else "may touch"
        if worst.why == "folder" and all(risks.of(each.path).critical for each in found if each.why == "folder"):
            certainty = ANY_IN_FOLDER
        risk, is_critical = certainty * measured.value, measured.critical and certainty >= SURE
        if certainty >= SURE or risk >= WORTH_SAYING:
            reasons.append(f"{verb} {worst.path}: {measured.reason}".removesuffix(": "))
        area = folder_of(found[0].path) if _certainty(found[0], found[0]) >= PLAUSIBLE else ""
    words = spaced(mentions.text)
    if not is_critical and weights.critical_term and (term := critical.terms.find(words)):
        risk, is_critical = combined(risk, weights.critical_term), True
        reasons.append(f"critical term {term}")
    return CodeFacts(files, round(risk, 3), is_critical, critical.hard_terms.find(words), area, "; ".join(reasons))


def _is_likely(file: Found, best: Found) -> bool:
    return file is best or (file.why != "words" and file.score >= RIVAL * best.score)


def _certainty(file: Found, best: Found) -> float:
    if file.why == "words":  # their score grows towards 1 with how many match, and how rare they are
        return CERTAINTY["words"] * min(file.score, 1)
    return CERTAINTY[file.why] * (1 if file.why == "named" else file.score / best.score)
