"""`draft`: has a model write cases with known answers, and keeps those that would notice a break."""
