"""A model asked for in words, as opposed to one that is mentioned, refused or quoted."""

import re
from collections.abc import Sequence
from functools import lru_cache

from routerd.routing.route import EFFORTS, Pin

EDGE = 400  # a request stands at the start or the end of a prompt; what lies between is more likely pasted

_QUOTED = re.compile(
    r'```.*?(?:```|\Z)|`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|«[^»\n]*»|「[^」\n]*」|^(?:>| {4}|\t).*?$',
    re.DOTALL | re.MULTILINE,
)
_OPENING = r"(?:^|[.!?;:,(。！？；：，、—]|\s-\s)\s*"
_POLITE = (
    r"(?:(?:please|pls|just|now|ok|okay|and|then|but|so|let'?s|(?:can|could|would) you|i(?: want|'d like) you to"
    r"|por favor|ahora|agora|bitte|jetzt|stp|maintenant|пожалуйста|теперь|давай)\s+"
    r"|请|請|麻烦|这次|这个|今回は|これは){0,3}"
)
_USE = (
    r"(?:use|using|switch to|ask|(?:do|run|answer|try|handle|redo) (?:this|it|that)(?: one| again)? (?:with|on|using)"
    r"|usa|utiliza|usando|cambia a|hazlo con|utilise[zr]?|passe[zr]? (?:à|sur)|fais(?:-le| ça) avec"
    r"|(?:be)?nutze?|verwende|nimm|wechsle zu|mach (?:das|es) mit|utilize|mud[ae] para|faça (?:isso )?com"
    r"|использу[йя](?:те)?|возьми|переключись на)\s+(?:(?:the|el|o|le|la|das|bitte)\s+)?"
    r"(?:(?:model[eol]?|modèle|модель)\s+)?"
)
_FOR_THIS = (
    r"for (?:this|that|it)(?: one| task| turn| prompt| question)?|this time|here|now|please|instead|only"
    r"|para (?:esto|isso|isto|esta tarea|esta tarefa)|por favor|aquí|aqui|pour (?:ça|ceci|cela|cette tâche)|ici"
    r"|dafür|hierfür|für (?:das|diese aufgabe)|bitte|для (?:этого|этой задачи)|здесь|пожалуйста"
)
_CLOSING = r"\s*(?:$|[,:;!?)，：。！、—]|[.-](?:\s|$))"
_THEN = r"\s+(?:to|and|y|e|et|und|um|и|чтобы|para|pour)\s"
# Where a prompt is about a codec, or about which model a program calls, "use opus to ..." is part of the task.
_OTHER_SENSE = re.compile(r"codec|audio|bitrate|ffmpeg|webrtc|\bogg\b|\bpoem|\bsdk\b|fall ?back|\bllm\b", re.IGNORECASE)
_THINK_HARD = re.compile(
    rf"(?:{_OPENING}{_POLITE}think (?:really |very )?(?:hard(?:er)?|deeply)\b|(?:{_OPENING}{_POLITE})ultrathink\b"
    rf"|\bultrathink\W*\Z)",
    re.IGNORECASE | re.MULTILINE,
)


def model_asked_for(text: str, names: Sequence[str]) -> Pin | None:
    """The model, and any effort, that the prompt tells Claude Code to run on. `names` are the known models."""
    prose = _prose(text)
    if not any(name in prose.lower() for name in names):
        return None
    for pattern in _patterns(tuple(names)):
        if (match := pattern.search(prose)) and (match["sure"] or not _OTHER_SENSE.search(prose)):
            model, effort = match["model"].lower(), match["effort"]
            return Pin(model, effort and effort.lower(), "the prompt")
    return None


def asks_for_thought(text: str) -> bool:
    prose = _prose(text)
    return "think" in prose.lower() and bool(_THINK_HARD.search(prose))


def _prose(text: str) -> str:
    if len(text) <= 2 * EDGE:
        return _QUOTED.sub("_", text)
    # An odd number of fences before the tail means that it starts inside a block.
    tail = "```" * (text.count("```", 0, -EDGE) % 2) + "_" + text[-EDGE:]
    return _QUOTED.sub("_", text[:EDGE]) + "_\n" + _QUOTED.sub("_", tail)


@lru_cache(maxsize=8)
def _patterns(names: tuple[str, ...]) -> list[re.Pattern[str]]:
    known = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))
    route = (
        rf"(?:claude\s+)?(?P<model>{known})(?:\s+model)?"
        rf"(?:(?:/|\s+(?:(?:at|on|with)\s+)?)(?P<effort>{'|'.join(EFFORTS)})(?:\s+effort)?)?"
    )
    start = _OPENING + _POLITE
    shapes = (
        rf"{start}{_USE}{route}(?:(?P<sure>\s+(?:{_FOR_THIS}))?(?:{_CLOSING}|{_THEN}))",
        rf"\A\s*(?:with|on|con|com|avec|mit)\s+{route}(?P<sure>\s+(?:{_FOR_THIS}))?\s*[,:]",
        rf"{start}{route}(?P<sure>\s+(?:please|for this(?: one)?)){_CLOSING}",
        rf"{start}(?:使用|改用|换成|切换到|用)\s*{route}(?P<sure>)(?![a-z0-9_-]|\s*(?:作为|替换|代替|的|编码|格式))",
        rf"{start}{route}\s*(?P<sure>を使って|を使用して|でお願い|でやって|に切り替えて)(?!い[るたな]|ます)",
    )
    return [re.compile(shape, re.IGNORECASE | re.MULTILINE) for shape in shapes]
