"""Routes, and the user's own choice of one."""

from msgspec import Struct

EFFORTS = ("low", "medium", "high", "xhigh", "max")


class Route(Struct, frozen=True):
    model: str  # an alias such as "opus", a full id, or a configured name
    effort: str | None = None  # None where the model takes no effort, or none was named

    def __str__(self) -> str:
        return f"{self.model}/{self.effort}" if self.effort else self.model

    @classmethod
    def parse(cls, text: str) -> "Route":
        """Read `opus/low` or `opus`. An id may hold slashes, so only a known effort is split off."""
        model, _, effort = text.strip().rpartition("/")
        return cls(model, effort.lower()) if model and effort.lower() in EFFORTS else cls(text.strip())


class Pin(Struct, frozen=True):
    """A route that the user chose. The half that they did not name is the session's own."""

    model: str | None = None
    effort: str | None = None
    source: str = ""  # as the user gave it: "#!sonnet", "/model", "--effort"

    def over(self, own: Route) -> Route:
        return Route(self.model or own.model, self.effort or own.effort)
