"""The steps that the GitHub Action adds around the CLI."""
