"""`lint`: finds faults with no model. `rules/` read a skill's files, and `scripts/` starts its scripts."""
