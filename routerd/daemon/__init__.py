"""The per-user process that decides: its lifecycle, socket API and live sessions."""
