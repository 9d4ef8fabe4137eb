"""Parses shell commands, and works out which programs they start."""
