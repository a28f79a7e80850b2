"""Timings. They are kept out of the tests, which must not depend on a machine's speed."""
