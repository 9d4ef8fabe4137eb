"""Where a trial runs: its folders, its environment and its processes."""
