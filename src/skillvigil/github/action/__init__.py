"""What the GitHub Action adds to the CLI. `cli/action.py` puts these parts in order."""
