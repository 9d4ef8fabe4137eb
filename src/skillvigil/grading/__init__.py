"""Checks and the judge. The status is then decided in `trial/decide_verdict.py`."""
