"""Past sessions, from Claude Code's transcripts into the ledger."""
