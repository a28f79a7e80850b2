"""Turning posts into findings. Like the engine, it knows no transport."""
