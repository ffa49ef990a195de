"""What each model costs and can do."""

import re
import tomllib
from collections.abc import Mapping
from functools import lru_cache
from importlib.resources import files
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from routerd.errors import UserError
from routerd.routing.route import EFFORTS, Route
from routerd.routing.usage import Price, Usage

Effort = Literal["low", "medium", "high", "xhigh", "max"]
Demand = Annotated[int, Meta(ge=0, le=3)]

# The steps that an effort takes against medium, and how strongly extra steps show at each demand.
EFFORT_WORK = {"low": 0.6, "medium": 1.0, "high": 1.6, "xhigh": 2.5, "max": 4.0}
WORK_EXPONENT = (0.25, 0.5, 0.75, 1.0)

# A Claude id, with what Bedrock, Vertex and dated snapshots put around it.
_CLAUDE_ID = re.compile(r"(?:[\w-]+\.)*(claude-[a-z0-9-]+?)(?:[-@]\d{8})?(?:-v\d+(?::\d+)?)?")


class ModelSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[models.NAME]`: a model of your own, or new figures for one that routerd knows."""

    provider: Annotated[str | None, Meta(description="The `[providers.NAME]` that serves it. Unset for Claude.")] = None
    id: Annotated[str | None, Meta(description="The id that its API knows it by. NAME if unset.")] = None
    price: Annotated[
        Price | None,
        Meta(description="Dollars for a million tokens: input, output, cache_read, cache_write_5m, cache_write_1h."),
    ] = None
    window: Annotated[Annotated[int, Meta(gt=0)] | None, Meta(description="The tokens that it can hold.")] = None
    max_output: Annotated[
        Annotated[int, Meta(gt=0)] | None,
        Meta(description="The most tokens that a provider's model may give in one reply. 16384 if unset."),
    ] = None
    efforts: Annotated[tuple[Effort, ...] | None, Meta(description="The efforts that it takes, if any.")] = None
    serves: Annotated[
        # Not a fixed-length tuple: in a union with a bounded int, that crashes msgspec 0.23 when garbage is collected.
        Demand | Annotated[tuple[Demand, ...], Meta(min_length=3, max_length=3)] | None,
        Meta(
            description="The highest demand that it serves, 0 to 3, or three of them: at low, medium and high effort."
        ),
    ] = None


class Model(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    name: str  # the family, such as "opus", or the configured name
    price: Price | None = None
    long_price: Price | None = None  # for every token of a request whose context is above `long_above`
    long_above: int = 0
    window: int = 128_000
    max_output: int = 16_384  # only the gateway reads it, for a provider's model
    efforts: tuple[str, ...] = ()
    ability: tuple[int, ...] = (1, 1, 1)  # the highest demand served at low, medium, and high or more effort
    work: float = 2.0  # its steps on one task, against Opus
    effort_keeps_cache: bool = False
    provider: str | None = None

    @property
    def rank(self) -> tuple[int, float]:
        """Orders models from weak to strong. Among equals, the dearer one is taken to be stronger."""
        return max(self.ability), self.price.output if self.price else 0.0

    def serves(self, effort: str | None) -> int:
        return self.ability[min(EFFORTS.index(effort) if effort in EFFORTS else 1, 2)]

    def fit(self, effort: str | None) -> str | None:
        """The highest effort that this model takes, up to the one given."""
        if effort not in EFFORTS or not self.efforts:
            return None
        taken = [each for each in EFFORTS if each in self.efforts]
        return next((each for each in reversed(taken) if EFFORTS.index(each) <= EFFORTS.index(effort)), taken[0])

    def price_at(self, context: float) -> Price | None:
        return self.long_price if self.long_price and context > self.long_above else self.price

    def work_factor(self, effort: str | None, demand: int) -> float:
        """The tokens spent on a task of this demand, against opus/medium."""
        return float((self.work * EFFORT_WORK.get(effort or "", 1.0)) ** WORK_EXPONENT[demand])


class _Shipped(Struct):
    aliases: dict[str, str]
    models: list[Model]


@lru_cache(maxsize=256)
def plain_name(name: str) -> str:
    """A model's name without its letter case, `[1m]`, date or cloud prefix."""
    name = name.strip().lower().removesuffix("[1m]")
    return match[1] if (match := _CLAUDE_ID.fullmatch(name)) else name


class Catalog:
    def __init__(self, models: Mapping[str, Model], names: tuple[str, ...]) -> None:
        self._models = models
        self.names = names  # the aliases and configured names, to offer to a user

    @classmethod
    def load(cls, models: Mapping[str, ModelSettings] | None = None) -> "Catalog":
        text = files("routerd.routing").joinpath("models.toml").read_text(encoding="utf-8")
        shipped = msgspec.convert(tomllib.loads(text), _Shipped)
        by_id = {model.id: model for model in shipped.models}
        ids = dict(shipped.aliases)
        for name, settings in (models or {}).items():
            key = plain_name(name)
            if settings.provider and (key in shipped.aliases or key.startswith("claude-")):
                raise UserError(f"models.{name}: that name is one of Claude's. Give the provider's model another.")
            if settings.provider:
                # Two providers may serve one id, so these are held by name.
                by_id[key] = _configured(Model(settings.id or name, name), settings)
                ids[key] = key
            else:
                id = settings.id or ids.get(key, name)
                like = by_id.get(plain_name(id)) or replace(by_id.get(ids.get(key, "")) or Model(id, name), price=None)
                known = plain_name(id) in by_id
                by_id[plain_name(id)] = _configured(like if known else replace(like, id=id, long_price=None), settings)
                ids[key] = plain_name(id)
        provided = {plain_name(model.id): model for model in by_id.values() if model.provider}
        return cls(provided | by_id | {name: by_id[id] for name, id in ids.items()}, tuple(ids))

    def remapped(self, aliases: Mapping[str, str]) -> "Catalog":
        """As a session sees it, whose ANTHROPIC_DEFAULT_*_MODEL variables point aliases at other ids."""
        if not aliases:
            return self
        kept = {name: model for name, model in self._models.items() if name not in aliases}
        moved = {alias: model for alias, id in aliases.items() if (model := self.find(id))}
        return Catalog(kept | moved, self.names)

    def find(self, name: str) -> Model | None:
        return self._models.get(plain_name(name))

    def cost(self, name: str, usage: Usage) -> float | None:
        """Dollars for one request. None where the price is unknown, which is not the same as free."""
        price = model.price_at(usage.context) if (model := self.find(name)) else None
        return price.of(usage) if price else None

    def serves(self, route: Route) -> int | None:
        return model.serves(route.effort) if (model := self.find(route.model)) else None

    def work_factor(self, route: Route, demand: int) -> float:
        """The tokens that a route spends on a task, against opus/medium. 1 for an unknown model."""
        return model.work_factor(route.effort, demand) if (model := self.find(route.model)) else 1.0

    def strength(self, route: Route) -> "Strength | None":
        return strength(model, route.effort) if (model := self.find(route.model)) else None


Strength = tuple[int, tuple[int, float], int]


def strength(model: Model, effort: str | None) -> Strength:
    """Orders routes from weak to strong: by the demand served, then the model, then the effort."""
    return model.serves(effort), model.rank, EFFORTS.index(effort) if effort in EFFORTS else 1


def _configured(model: Model, settings: ModelSettings) -> Model:
    serves = settings.serves
    return replace(
        model,
        provider=settings.provider,
        price=settings.price or model.price,
        long_price=None if settings.price else model.long_price,
        window=settings.window or model.window,
        max_output=settings.max_output or model.max_output,
        efforts=model.efforts if settings.efforts is None else settings.efforts,
        ability=(serves, serves, serves) if isinstance(serves, int) else serves or model.ability,
    )
