"""The `[ledger]` table of the configuration."""

from typing import Annotated

from msgspec import Meta, Struct


class LedgerSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """What is recorded, and whether routerd learns from it."""

    store_prompts: Annotated[
        bool, Meta(description="Keep each prompt's text in the ledger, with secrets redacted, so it can be searched.")
    ] = False
    prompt_days: Annotated[int, Meta(ge=1, le=36500, description="Delete a stored prompt after this many days.")] = 30
    learning: Annotated[bool, Meta(description="Let the outcomes of your own turns shift later assessments.")] = True

    def prompts_since(self, now: float) -> float:
        """The time of the oldest prompt that may be kept."""
        return now - self.prompt_days * 86400
