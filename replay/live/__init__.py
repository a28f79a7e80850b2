"""Following Bluesky as it happens."""
