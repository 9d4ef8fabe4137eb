"""Readers for the three formats that are named `eval.yaml`: dotnet/skills', waza's and Vally's."""
