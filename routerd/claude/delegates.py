"""The plugin's subagents, one for each route. Where mods are off, a hint hands a turn's work to one of them."""

PREFIX = "routerd:routerd-"  # the client puts the plugin's name before an agent's
EFFORTS = {"haiku": ("low", "high"), "sonnet": ("low", "medium", "high"), "opus": ("low", "medium", "high")}

DEFINITION = """\
---
name: routerd-{model}-{effort}
description: Use only when a routerd hint names it.
model: {model}
effort: {effort}
---
You are doing a software task that the main conversation has handed over. Do all of it, as the repository's own
instructions ask, and check your work. Then report briefly: what you changed or found, and what is left undone.
"""


def definitions() -> dict[str, str]:
    return {
        f"routerd-{model}-{effort}": DEFINITION.format(model=model, effort=effort)
        for model, efforts in EFFORTS.items()
        for effort in efforts
    }


def for_route(model: str, effort: str | None) -> str | None:
    """The subagent of a family of models: at this effort, or else at its highest."""
    if not (efforts := EFFORTS.get(model)):
        return None
    return f"{PREFIX}{model}-{effort if effort in efforts else efforts[-1]}"


def route_of(kind: str) -> tuple[str, str] | None:
    model, _, effort = kind.removeprefix(PREFIX).partition("-")
    return (model, effort) if kind.startswith(PREFIX) and effort in EFFORTS.get(model, ()) else None
