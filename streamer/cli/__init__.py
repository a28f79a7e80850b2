"""The rumorwatch command. Heavy imports stay inside the commands, to keep --help quick."""
