"""Plans a run, schedules its trials, confirms failures and keeps to the budget."""
