"""`forge`: builds a skill, tests first. Start at `command.py`."""
