"""Run a gateway in its own process for as long as a block lasts. The CLI imports this, so it stays light."""

import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from routerd.gateway.settings import ProviderSettings
from routerd.home import Home

if TYPE_CHECKING:
    from routerd.routing.catalog import ModelSettings


@contextmanager
def gateway(
    home: Home, providers: Mapping[str, ProviderSettings], models: "Mapping[str, ModelSettings]"
) -> Iterator[dict[str, str]]:
    """Yield the environment variables that send `claude` through a new gateway."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "routerd.gateway.server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        assert process.stdout
        yield {"ANTHROPIC_BASE_URL": process.stdout.readline().strip(), "ROUTERD_GATEWAY": "1"}
