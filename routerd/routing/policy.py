"""The `[routing]` table of the configuration."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from routerd.errors import UserError
from routerd.routing.assessment import AMBIGUITIES, DEMANDS, KINDS, Assessment
from routerd.routing.catalog import Catalog, Model, strength
from routerd.routing.route import EFFORTS, Route

Dial = Literal["economy", "balanced", "quality"]
DIALS: tuple[Dial, ...] = ("economy", "balanced", "quality")
Cell = str | tuple[str, ...]

LADDER = ("haiku/low", "haiku/high", "sonnet/low", "sonnet/high", "opus/low", "opus/medium", "opus/high", "opus/xhigh")


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    """`[[routing.matrix]]`: a fixed rule. Each condition is a word, a list of words, or `*`."""

    route: Annotated[str, Meta(description="The route for turns that match, such as `opus/low`.")]
    difficulty: Annotated[Cell, Meta(description=f"Any of: {', '.join(DEMANDS)}.")] = "*"
    ambiguity: Annotated[Cell, Meta(description=f"Any of: {', '.join(AMBIGUITIES)}.")] = "*"
    kind: Annotated[Cell, Meta(description=f"Any of: {', '.join(KINDS)}.")] = "*"

    def matches(self, assessment: Assessment) -> bool:
        found = (DEMANDS[assessment.demand], assessment.ambiguity, assessment.kind)
        cells = (self.difficulty, self.ambiguity, self.kind)
        return all({"*", word} & _words(cell) for word, cell in zip(found, cells, strict=True))


class Policy(Struct, frozen=True, forbid_unknown_fields=True):
    """`[routing]`: how a route is chosen."""

    dial: Annotated[Dial, Meta(description="How much a turn that falls short weighs against money saved.")] = "balanced"
    ladder: Annotated[
        tuple[str, ...], Meta(min_length=1, max_length=32, description="The routes to choose from, in any order.")
    ] = LADDER
    floor: Annotated[str | None, Meta(description="The weakest model or route to use, such as `sonnet`.")] = None
    ceiling: Annotated[
        str | None, Meta(description="The strongest model or route to use. Unset, it is the session's own model.")
    ] = None
    max_tokens: Annotated[
        Annotated[int, Meta(gt=0)] | None, Meta(description="Past this much context, the model only moves up.")
    ] = None
    subagents: Annotated[bool, Meta(description="Route each subagent from its own prompt.")] = True
    escalate: Annotated[bool, Meta(description="Move to a stronger model inside a turn that outgrows its own.")] = True
    matrix: Annotated[
        tuple[Rule, ...], Meta(description="Fixed rules. The first that matches replaces the choice by cost.")
    ] = ()

    def check(self, catalog: Catalog) -> None:
        """Raise UserError for a value that no decision could use."""
        for text in self.ladder:
            if not (model := _model("ladder", text, catalog)).price:
                raise UserError(
                    f"routing.ladder: {text!r} has no price, so it cannot be compared with other routes. "
                    f"Set `price` under [models.{model.name}]; a local model's may be all zeros."
                )
        for number, rule in enumerate(self.matrix):
            _model(f"matrix[{number}].route", rule.route, catalog)
            for key, known in (("difficulty", DEMANDS), ("ambiguity", AMBIGUITIES), ("kind", KINDS)):
                if unknown := _words(getattr(rule, key)) - {"*", *known}:
                    raise UserError(
                        f"routing.matrix[{number}].{key}: {min(unknown)!r} is unknown. Use * or {', '.join(known)}."
                    )
        floor = self.floor and strength(_model("floor", self.floor, catalog), Route.parse(self.floor).effort or "low")
        top = self.ceiling and strength(
            _model("ceiling", self.ceiling, catalog), Route.parse(self.ceiling).effort or "max"
        )
        if floor and top and (floor > top or floor[1] > top[1]):
            raise UserError(
                f"routing.floor: {self.floor!r} is above the ceiling, {self.ceiling!r}. Lower or remove it."
            )


def _words(cell: Cell) -> set[str]:
    return {word.lower() for word in ((cell,) if isinstance(cell, str) else cell)}


def _model(key: str, text: str, catalog: Catalog) -> Model:
    if model := catalog.find(Route.parse(text).model):
        return model
    raise UserError(
        f"routing.{key}: {text!r} is not a known route. Write MODEL or MODEL/EFFORT, with a model from "
        f"{', '.join(catalog.names)} and an effort from {', '.join(EFFORTS)}, or add the model under [models.NAME]."
    )
