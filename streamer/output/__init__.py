"""Results as JSON Lines, CSV, a table, or a board that updates in the terminal."""
