"""Posts in, checkpoints and verdicts out. Synchronous, and knows no transport."""
