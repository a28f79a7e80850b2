"""The paper's tables, its grid, and the likely causes of the gap to its figures."""
