"""Reads what `doctor` prints."""

import re


def entries(result):
    """Each diagnosis with its remedy, on one line."""
    return [" ".join(entry.split()) for entry in re.split(r"\n(?=\S)", result.stdout)]


def about_models(result):
    """Maps each subject to its diagnosis, for a run with one model."""
    subjects = ("model", "tools", "verdict", "picture", "context")
    return {entry.split()[1]: entry for entry in entries(result) if entry.split()[1] in subjects}


def levels(result):
    return {subject: entry.split()[0] for subject, entry in about_models(result).items()}
