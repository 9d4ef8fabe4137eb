"""The `audit` command, which measures how good cases are, and `draft`, which writes them."""
