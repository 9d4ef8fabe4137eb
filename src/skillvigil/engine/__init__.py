"""Runs a plan: schedules trials, confirms failures, replays probes and keeps to the budget."""
