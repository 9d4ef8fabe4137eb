"""Stands between an agent CLI and its provider, so that the real key never enters a trial."""
