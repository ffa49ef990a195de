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
default     the route that would run without routerd; savings are measured against it
area        the folder that a turn's work is in
evidence    a sign of how a turn went: feedback, tests, an interruption, a revert, a reaction
outcome     good, bad or unknown, as the weightiest evidence has it
shift       what is added to the odds of a higher demand, for risky code or after past outcomes
attempt     one headless try at a task on one route, in a run or a shadow run
"""

__version__ = "0.1.0"
