"""A model asked for in words, as opposed to one that is mentioned, refused or quoted."""

import re
from functools import lru_cache

from routerd.routing.catalog import Catalog
from routerd.routing.route import EFFORTS, Pin

EDGE = 400  # a request stands at the start or the end of a prompt; what lies between is more likely pasted

_QUOTED = re.compile(
    r'(?s:```.*?(?:```|\Z))|`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|«[^»\n]*»|「[^」\n]*」|^(?:>| {4}|\t).*', re.MULTILINE
)
# A request is an order, so it opens a clause, after polite words at most. That rules out "don't use" and "why use".
_START = (
    r"(?:^|[.!?;:,(。！？；：，、—]|\s-\s) ?"
    r"(?:(?:please|pls|just|now|ok|okay|and|then|but|so|let'?s|(?:can|could|would) you|i(?: want|'d like) you to"
    r"|por favor|ahora|agora|bitte|jetzt|stp|maintenant|пожалуйста|теперь|давай) "
    r"|请|請|麻烦|这次|这个|今回は|これは){0,3}"
)
_USE = (
    r"(?:use|using|switch to|ask|(?:do|run|answer|try|retry|handle|redo|fix|review|solve|check|debug)"
    r"(?: this| it| that)(?: one)?(?: again)? (?:with|on|using)|try again with"
    r"|review (?:this|the|my) \w+ (?:with|using)"
    r"|usa|utiliza|usando|cambia a|hazlo con|utilise[zr]?|passe[zr]? (?:à|sur)|fais(?:-le| ça) avec"
    r"|(?:be)?nutze?|verwende|nimm|wechsle zu|mach (?:das|es) mit|utilize|mud[ae] para|faça (?:isso )?com"
    r"|использу[йя](?:те)?|возьми|переключись на) (?:(?:the|el|o|le|la|das|bitte) )?"
    r"(?:(?:model[eol]?|modèle|модель) )?"
)
_FOR_THIS = (
    r"for (?:this|that|it)(?: one| task| turn| prompt| question)?|this time|please"
    r"|para (?:esto|isso|isto|esta tarea|esta tarefa)|por favor|pour (?:ça|ceci|cela|cette tâche)"
    r"|dafür|hierfür|für (?:das|diese aufgabe)|bitte|для (?:этого|этой задачи)|пожалуйста"
)
_FILLER = r"(?: (?:here|now|instead|only|aquí|aqui|ici|здесь))?"
_CLOSING = r" ?(?:$|[,:;!?)，：。！、—]|[.-](?:\s|$))"
_THEN = r" (?:to|and|not|y|e|et|und|um|и|чтобы|para|pour) "
# Where a prompt is about a codec, or about which model a program calls, "use opus" is part of the task.
_OTHER_SENSE = re.compile(
    r"codec|audio|bitrate|ffmpeg|webrtc|\bogg\b|\bpoem|\bsdk\b|fall ?back|\bllm\b"
    r"|\b(?:for|in|if|when) (?!this|that|it\b|now)[^,.\n]{1,60}, use\b"
)
_THINK_HARD = re.compile(
    rf"{_START}(?:think (?:really |very )?(?:hard(?:er)?|deeply)|ultrathink)\b|\bultrathink\W*\Z", re.MULTILINE
)


def model_asked_for(text: str, catalog: Catalog) -> Pin | None:
    """The model, and any effort, that the prompt tells Claude Code to run on."""
    prose = _prose(text)
    if not any(name in prose for name in catalog.names):
        return None
    for pattern in _patterns(catalog.names):
        if not (match := pattern.search(prose)):
            continue
        # A model with its version is as often something to write into the code.
        if match["sure"] or not (match["version"] or _OTHER_SENSE.search(prose)):
            exact = f"claude-{match['model']}-{(match['version'] or '').replace('.', '-')}"
            return Pin(exact if catalog.find(exact) else match["model"], match["effort"], "the prompt")
    return None


def asks_for_thought(text: str) -> bool:
    prose = _prose(text)
    return "think" in prose and bool(_THINK_HARD.search(prose))


def _prose(text: str) -> str:
    """The user's own words at both ends of a prompt, in lower case, with single spaces."""
    parts = [text]
    if len(text) > 2 * EDGE:
        # An odd number of fences before the tail means that it starts inside a block.
        parts = [text[:EDGE] + "_", "```" * (text.count("```", 0, -EDGE) % 2) + "_" + text[-EDGE:]]
    lines = (line for part in parts for line in _QUOTED.sub("_", part).lower().splitlines())
    return "\n".join(" ".join(line.split()) for line in lines)


@lru_cache(maxsize=8)
def _patterns(names: tuple[str, ...]) -> list[re.Pattern[str]]:
    known = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))
    route = (
        rf"(?:claude[ -])?(?P<model>{known})(?:[ -](?P<version>\d(?:[.-]\d)?))?(?: model)?"
        rf"(?:(?:/| (?:at |on |with )?)(?P<effort>{'|'.join(EFFORTS)})(?: effort)?)?"
    )
    shapes = (
        rf"{_START}{_USE}{route}(?P<sure> (?:{_FOR_THIS}))?{_FILLER}(?:{_CLOSING}|{_THEN})",
        rf"\A(?:with|con|com|avec|mit) {route}(?P<sure> (?:{_FOR_THIS}))? ?[,:]",
        rf"{_START}{route}(?: is (?:enough|fine))?(?P<sure> (?:{_FOR_THIS})){_CLOSING}",
        rf"{_START}(?:have|let) {route}(?P<sure>) (?:do|handle|review|look|check|take|answer)\b",
        rf"{_START}(?:使用|改用|换成|切换到|用) ?{route}(?P<sure>)(?![a-z0-9_-]| ?(?:作为|替换|代替|的|编码|格式))",
        rf"{_START}{route} ?(?P<sure>を使って|を使用して|でお願い|でやって|に切り替えて)(?!い[るたな]|ます)",
    )
    return [re.compile(shape, re.MULTILINE) for shape in shapes]
