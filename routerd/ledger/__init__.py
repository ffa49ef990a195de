"""The append-only record of turns, usage and evidence, and what is worked out from it."""
