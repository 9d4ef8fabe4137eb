"""`lint`: finds faults by reading a skill's files. The rules are in `rules/`."""
