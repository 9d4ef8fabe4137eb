"""`forge`: builds a skill, tests first. Start at `build.py`."""
