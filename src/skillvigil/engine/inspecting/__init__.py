"""The commands that inspect a repository or a machine without running trials."""
