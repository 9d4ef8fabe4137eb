"""Grades a trial with checks and the judge, independently of which agent ran it."""
