"""What the user's own history adds to an assessment."""

from msgspec import Struct


class Shift(Struct, frozen=True):
    log_odds: float  # added to the odds of each higher demand; above 0 means harder than it sounds
    good: float = 0  # the outcomes behind it, after ageing
    bad: float = 0


class Experience(Struct, frozen=True):
    """What has been learned in one repository. The shifts that apply to a turn add up."""

    repository: Shift | None = None
    areas: dict[str, Shift] = {}
    kinds: dict[str, Shift] = {}
    sizes: tuple[float, ...] = (1, 1, 1, 1)  # measured work at each demand, against the default sizes
