"""`review`: rates a skill's security by reading its files. The rules are in `rules/`."""
