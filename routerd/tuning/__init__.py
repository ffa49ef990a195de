"""Edits to the settings that the outcomes call for, each weighed by a replay, and made only when the user agrees."""
