"""Publishes a run's records to GitHub: issues, the pull request comment and the job summary."""
