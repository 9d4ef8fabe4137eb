"""The first process of a trial. It runs inside the sandbox, so it uses only the standard library."""
