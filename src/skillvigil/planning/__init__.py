"""Turns a repository into a plan, without calling a model or running any skill's code."""
