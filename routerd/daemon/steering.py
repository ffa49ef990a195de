"""The user's own choices: tags in a prompt, and /route."""

import uuid

from msgspec.structs import replace

from routerd.daemon.conversation import Conversation
from routerd.daemon.turns import Turns
from routerd.ledger.records import Evidence
from routerd.routing import tags
from routerd.routing.assessment import DEMANDS
from routerd.routing.route import Pin
from routerd.routing.tags import Tagged

USAGE = "/route takes auto, off, good, bad, or a route such as sonnet or opus/high."


def set_pin(conversation: Conversation, pin: Pin | None) -> None:
    conversation.session = replace(conversation.session, pin=pin)
    conversation.off, conversation.marker, conversation.effort_picked = False, None, False


def pin_effort(conversation: Conversation, source: str) -> None:
    """The client now holds the effort that the user chose. A model that was pinned stays pinned."""
    if pin := conversation.session.pin:
        source = pin.source if source in pin.source else f"{pin.source} and {source}"
    conversation.session = replace(conversation.session, pin=Pin(pin.model if pin else None, source=source))


def keep_pin(conversation: Conversation, default_model: str | None) -> None:
    """A new launch does not hold what /model, /effort or a flag chose in the last one, so the pin has to name it."""
    session = conversation.session
    if not (pin := session.pin):
        return
    two_models = default_model == "opusplan" and pin.source.startswith("/model")
    if pin.source.startswith(("/model", "--model")) and not two_models:
        pin = replace(pin, model=pin.model or session.default.model)
    if "effort" in pin.source.lower():
        pin = replace(pin, effort=pin.effort or session.default.effort)
    conversation.session = replace(session, pin=pin)


def read_tags(turns: Turns, text: str) -> Tagged:
    return tags.read(text, turns.catalog, any_name=turns.state.config.gateway.marker)


def obey_tags(turns: Turns, tagged: Tagged) -> str:
    """Apply a prompt's tags to the session, and return what to tell the user."""
    if tagged.pin:
        return _pin(turns, tagged.pin, "#!clear")
    if tagged.released:
        return _release(turns.conversation)
    if tagged.unknown:
        return f"#!{tagged.unknown} is not a model, so nothing was pinned. {tags.known_names(turns.catalog)}; #!clear."
    return "!noroute goes at the end of a prompt. `/route off` lasts for the session." if tagged.alone else ""


def marker_for(turns: Turns, pin: Pin) -> str | None:
    """The name to hand to the user's own proxy, if the pin is for that and not for Claude or our gateway."""
    ours = tags.pin_for(pin.model or "", "", turns.catalog)
    return pin.model if turns.state.config.gateway.marker and not ours else None


def lacks_gateway(turns: Turns, pin: Pin) -> str:
    model = turns.catalog.find(pin.model or "")
    if model and model.provider and not turns.conversation.session.gateway:
        return f"{model.name} needs the gateway, so it is not used. Start with `routerctl chat --gateway`."
    return ""


def command(turns: Turns, args: str) -> str:
    """Carry out /route, and return its output."""
    conversation, word = turns.conversation, args.strip().removeprefix("#!")
    match word.lower():
        case "":
            return _describe(turns)
        case "auto" | "clear" | "on":
            return _release(conversation)
        case "off":
            set_pin(conversation, None)
            conversation.off = True
            return "Routing is off for this session, until `/route auto`."
        case "good" | "bad":
            return _judge(turns, good=word.lower() == "good")
    if pin := tags.pin_for(word, "/route", turns.catalog, any_name=turns.state.config.gateway.marker):
        return _pin(turns, pin, "`/route auto`")
    return f"{USAGE} {tags.known_names(turns.catalog)}."


def _pin(turns: Turns, pin: Pin, release: str) -> str:
    if problem := lacks_gateway(turns, pin):
        return problem
    marker = marker_for(turns, pin)
    set_pin(turns.conversation, Pin(source=pin.source) if marker else pin)
    turns.conversation.marker = marker
    return f"Pinned to {pin.model}{f'/{pin.effort}' if pin.effort else ''} until {release}."


def _release(conversation: Conversation) -> str:
    set_pin(conversation, None)
    return "No pin: routing is automatic."


def _judge(turns: Turns, *, good: bool) -> str:
    conversation, ledger = turns.conversation, turns.state.ledger
    if not (turn := conversation.last):
        return "There is no turn to judge yet."
    evidence = Evidence(uuid.uuid4().hex, turn.id, turns.now, "feedback", "good" if good else "bad")
    if not ledger.append(evidence):
        return f"The verdict was not saved: {ledger.problem}"
    turns.state.sessions.judged(conversation.id, turn.id, evidence.verdict)
    turns.state.learner.experience(conversation.repository)  # starts the refresh that the next prompt needs
    return f"Marked the last turn, on {turns.short(turn.answered or turn.route)}, as {evidence.verdict}."


def _describe(turns: Turns) -> str:
    conversation = turns.conversation
    pin = conversation.session.pin
    mode = "off" if conversation.off else f"pinned by {pin.source}" if pin else "automatic"
    lines = [f"Routing is {mode}."]
    if turn := conversation.last:
        assessment = turn.decision.assessment
        odds = ", ".join(f"{name} {chance:.0%}" for name, chance in zip(DEMANDS, assessment.demands, strict=True))
        lines.append(f"Last turn: {turns.short(turn.answered or turn.route)}, {assessment.kind} ({odds})")
        lines.extend(f"· {reason}" for reason in turn.decision.reasons)
    return "\n".join([*lines, USAGE])
