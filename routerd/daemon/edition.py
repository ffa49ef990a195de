"""Which installation of routerd this is. Of two that meet, the greater one serves, so they never take turns."""

import re
from pathlib import Path

import routerd

Edition = list[int]


def on_disk() -> Edition | None:
    """The version, then when it was installed, since installs from git can share a version. None once removed."""
    try:
        installed_at = Path(routerd.__file__).stat().st_mtime_ns
    except OSError:
        return None
    return [*map(int, re.findall(r"\d+", routerd.__version__)[:3]), installed_at]


RUNNING = on_disk() or []
