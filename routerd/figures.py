"""How numbers are written, in commands and pages alike."""

SMALL_DIGITS = 4  # of a sum under ten cents


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def dollars(amount: float, digits: int | None = None) -> str:
    digits = digits or (SMALL_DIGITS if 0 < abs(amount) < 0.1 else 2)
    return f"{'-' if amount < 0 else ''}${abs(amount):,.{digits}f}"
