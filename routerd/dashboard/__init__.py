"""The pages served on localhost."""
