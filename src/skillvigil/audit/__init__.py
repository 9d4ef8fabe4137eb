"""`audit`: breaks copies of a skill, and reports whether its cases notice."""
