"""Gives each Claude Code turn the cheapest model and effort that is enough for it.

One word for each concept, in code, schema, commands and pages:

session     a Claude Code conversation
turn        one prompt and all the requests that answer it; a subagent's run is a turn with a parent
route       a model and an effort, written `opus/low`
demand      the ability that a turn needs: 0 mechanical, 1 routine, 2 substantial, 3 hard
ladder      the routes to choose from, each with the demand that it serves
assessment  the probability of each demand, with kind and ambiguity
decision    the route chosen, the alternatives with their expected costs, and the reasons
pin         a route that the user chose; it always wins
outcome     good, bad or unknown, with its evidence
"""

__version__ = "0.1.0"
