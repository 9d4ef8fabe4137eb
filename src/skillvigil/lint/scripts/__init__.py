"""`lint --run-scripts`: plans how to start a skill's scripts, starts them, and classifies how they end."""
