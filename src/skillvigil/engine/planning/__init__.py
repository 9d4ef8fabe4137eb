"""From a repository to a plan. No model is called, and no code of a skill starts."""
