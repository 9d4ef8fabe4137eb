"""Finds skills and reads what their authors wrote: SKILL.md, cases and overrides."""
