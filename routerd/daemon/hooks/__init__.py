"""Hook mode: routing where mods are off.

Command hooks cannot set the main conversation's route. They can set a subagent's, and add a hint that hands work to
one. Behind a gateway the main conversation's model is routed too. Payloads are retold as the mod's events, so that
both modes decide alike, and what a turn cost is read from the transcript once it has stopped.
"""
