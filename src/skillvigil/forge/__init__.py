"""Builds and repairs skills, tests first, on top of the engine. Start at `build.py` or `repair.py`."""
