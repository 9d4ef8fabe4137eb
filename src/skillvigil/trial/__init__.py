"""Runs one trial and decides its verdict, for every command that grades. Start with `pipeline.py`."""
