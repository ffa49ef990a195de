"""The `[run]` table of the configuration."""

from typing import Annotated

from msgspec import Meta, Struct


class RunSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[run]`: limits for `routerctl run` and `routerctl shadow`."""

    max_escalations: Annotated[int, Meta(ge=0, description="How many times a run may climb after a failure.")] = 2
    max_turns: Annotated[int, Meta(ge=1, description="The most requests that one attempt may make.")] = 100
    attempt_seconds: Annotated[float, Meta(gt=0, le=86400, description="How long Claude may take on an attempt.")] = (
        3600
    )
    test_seconds: Annotated[float, Meta(gt=0, le=86400, description="How long the test command may take.")] = 900
