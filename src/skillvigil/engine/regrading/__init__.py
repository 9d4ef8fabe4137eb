"""Grades transcripts that exist already. No agent starts."""
