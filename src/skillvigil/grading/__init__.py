"""Checks, the judge, and the table that turns a trial into a status. It knows no agent."""
