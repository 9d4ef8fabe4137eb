"""HTTP mocks and recordings: matching, redaction and comparison. A run without them does not import this."""
