"""Damaged input for each parser. `FUZZ_EXAMPLES=5000 pytest tests/fuzz` makes a long run."""
