"""`init`: writes the workflow and the settings for a repository."""
