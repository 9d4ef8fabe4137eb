"""Runs inside the sandbox, on the Python that the skill's scripts use, which may be as old as 3.8.

It imports only the standard library. Its long name keeps it apart from the skill's own modules.
"""
