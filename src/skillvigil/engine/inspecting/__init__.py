"""The commands that look at a repository or a machine, and run no trial."""
