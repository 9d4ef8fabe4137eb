"""Plans a run, schedules its trials, confirms failures and enforces the budget."""
