"""The routes served on the Unix socket, one module for each area."""
