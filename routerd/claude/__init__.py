"""All that knows Claude Code's formats: plugin, shim, transcripts, settings and headless runs."""
