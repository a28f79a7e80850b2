"""A made-up story for `rumorwatch demo`. Its town, accounts and posts do not exist."""
