"""`doctor`: checks the keys, models, agents, sandbox, token and the skills' requirements."""
