"""The GitHub Action's steps. `action.yml` runs `install.py`, `lint_step.py` and then `step.py`."""
