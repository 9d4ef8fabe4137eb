"""Grades existing transcripts without running an agent."""
