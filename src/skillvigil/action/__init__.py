"""The GitHub Action's steps. `action.yml` runs `install.py`, and then `step.py`."""
