"""Creates a trial's isolated workspace and runs commands in it."""
