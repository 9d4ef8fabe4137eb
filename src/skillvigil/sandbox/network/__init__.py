"""The runner's side of a trial whose network is not open. No other run imports it."""
