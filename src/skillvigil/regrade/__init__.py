"""`grade`: judges the stored trials of a run again, without starting an agent."""
