"""A proxy between an agent CLI and its provider, so that the real API key never enters a trial."""
