"""Real parts for the tests: a repository on disk, the CLI as a process, a model on loopback."""
