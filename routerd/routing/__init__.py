"""The decision as a pure function: no clock, socket or database, and no file but the package's own data."""
