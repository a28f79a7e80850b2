"""What a verdict means: messages, networks and their training. Knows no transport."""
