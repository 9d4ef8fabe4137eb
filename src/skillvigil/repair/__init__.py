"""`repair`: has a model patch a skill until its cases pass. Start at `command.py`."""
