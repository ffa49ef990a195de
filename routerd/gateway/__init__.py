"""An opt-in loopback server between Claude Code and the models, which forwards each request by its model's name.

A request for Claude is relayed untouched to the *upstream*, where it went before. A request for a *target*, a model of
a configured *provider*, is rebuilt from the parts that any provider understands. Its reply is reduced to text and tool
calls, so the conversation stays one that Claude accepts, with or without a gateway.
"""
