"""Builds and repairs skills, tests first. Start at `build.py` or `repair.py`."""
