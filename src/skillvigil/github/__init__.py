"""Issues, the pull request comment and the job summary. It reads only records."""
