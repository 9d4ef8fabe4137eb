"""Experiments that measure cases and write them: `audit` and `draft`."""
