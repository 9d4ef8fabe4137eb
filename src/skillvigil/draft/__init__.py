"""`draft`: has a model write cases, and keeps those that pass only with the skill."""
