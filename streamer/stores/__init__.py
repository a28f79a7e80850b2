"""Where the engine keeps its state: SQLite or Redis."""
