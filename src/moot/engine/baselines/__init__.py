"""The teams that moot adds, to show whether a team was worth its cost.

`votes` has the single agents and plain votes, `equal_spend` sizes those to a team's spend, and
`ablations` takes a trained team apart.
"""
