"""`forge`: builds a skill, tests first. Start at `run_forge.py`."""
