"""The signs of how a turn went, and the outcome that they add up to."""
