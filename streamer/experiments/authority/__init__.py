"""The second paper's pipeline and our default, measured on AuRED."""
