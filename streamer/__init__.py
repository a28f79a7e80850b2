"""The engine, and the two ways to run it."""
