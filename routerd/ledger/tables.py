"""The ledger's tables. Times are seconds since the epoch, and money is US dollars at list prices.

Facts are appended, and only `purge` removes them. Everything under "Derived" is worked out from the facts, and is
worked out again when they grow or prices change.
"""

from typing import Any

from sqlalchemy import Boolean, Column, Float, Index, Integer, LargeBinary, MetaData, Table, Text, text

metadata = MetaData()


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


TOKENS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")

# Facts

turns = Table(
    "turns",
    metadata,
    Column("id", Text, primary_key=True),
    *_required(Float, "at"),
    *_required(Text, "session", "repository", "source", "entry", "default_route", "basis", "kind", "area"),
    *_optional(Text, "route", "parent", "agent", "commit"),  # `route` is the one decided on
    *_required(Integer, "context_tokens"),
    *_optional(Integer, "demand"),
    *_optional(LargeBinary, "assessment"),  # an Assessment as MessagePack
    *_required(Text, "agent_type"),
    Index("turns_by_session", "session", "at"),
    Index("turns_by_repository", "repository", "at"),
)
decisions = Table(
    "decisions",
    metadata,
    Column("turn", Text, primary_key=True),
    *_required(LargeBinary, "decision"),  # a Decision as MessagePack
)
prompts = Table(
    "prompts",
    metadata,
    Column("turn", Text, primary_key=True),
    *_required(Float, "at"),
    *_required(Text, "text"),
    Index("prompts_by_time", "at"),
)
requests = Table(
    "requests",
    metadata,
    Column("id", Text, primary_key=True),
    *_required(Text, "turn"),
    *_required(Float, "at"),
    *_required(Text, "model"),
    *_optional(Text, "effort"),
    *_required(Integer, *TOKENS),
    Index("requests_by_turn", "turn"),
)
overheads = Table(
    "overheads",
    metadata,
    Column("id", Text, primary_key=True),
    *_required(Text, "turn"),
    *_required(Float, "at", "usd"),
    Index("overheads_by_turn", "turn"),
)
endings = Table(
    "endings",
    metadata,
    Column("turn", Text, primary_key=True),
    *_required(Float, "at"),
    *_required(Text, "ending", "files_edited"),  # the files as a JSON array
    *_required(Integer, "tool_calls", "tool_errors"),
    *_optional(Text, "escalated"),
    *_required(Boolean, "compacted"),
)
evidence = Table(
    "evidence",
    metadata,
    Column("id", Text, primary_key=True),
    *_required(Text, "turn"),
    *_required(Float, "at"),
    *_required(Text, "kind", "verdict", "detail"),
    Index("evidence_by_turn", "turn"),
)
# What `team import` brought: other people's turns, which only learning reads.
team_turns = Table(
    "team_turns",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("repository", "id")),
    *_required(Float, "at", "too_weak"),
    *_required(Text, "area", "kind", "outcome", "evidence"),
)

# Bookkeeping

transcripts = Table(
    "transcripts",
    metadata,
    Column("path", Text, primary_key=True),
    *_required(Text, "session"),
    *_required(Integer, "size", "modified_ns"),
    Index("transcripts_by_session", "session"),
)
marks = Table("marks", metadata, Column("name", Text, primary_key=True), *_required(Text, "value"))

# Derived

COUNTS = (
    "turns",  # 1 for a main turn
    "subagents",  # 1 for a subagent's run
    "changed",  # 1 where routerd's route answered in place of the default
    "good",
    "bad",
    "escalations",
    "redone",  # 1 for a changed turn that went badly: it saves nothing, and its cost is a loss
    "switches",  # requests that went to another model than the one before them
    "requests",
    "unpriced",  # requests to a model with no known price; they are in no dollar figure
    *TOKENS,
)
DOLLARS = (
    "cost",  # the sum of the next five
    "cost_input",
    "cost_output",
    "cost_cache_read",
    "cost_cache_write",
    "cost_overhead",
    "cost_switches",  # the part of `cost` that rewrote a cache because of routerd
    "cost_subagents",  # the part of `cost` that subagents spent
    "cost_shadow",  # the part of `cost` that shadow runs spent
    "saved",  # against the default route with its own cache, for the same tokens
    "saved_adjusted",  # the same, adjusted for how much work each route does
    "sonnet",  # what always-Sonnet would have cost
    "sonnet_adjusted",
    "opus",
    "opus_adjusted",
)
MEASURES = COUNTS + DOLLARS

# One row a turn. An imported copy of a turn that was recorded live has none, so read turns from here.
summaries = Table(
    "summaries",
    metadata,
    Column("id", Text, primary_key=True),
    *_required(Float, "at", "until"),
    *_required(Text, "day", "session", "repository", "source", "entry", "basis", "default_route", "kind", "area"),
    *_required(Text, "route"),  # what really answered first, as in "opus/low"; before that, the route decided on
    *_required(Text, "outcome", "outcome_kind"),  # the second is the kind of evidence that settled it, or ""
    *_optional(Text, "parent", "ending"),  # no ending while the turn runs
    *_optional(Text, "misroute"),  # "too weak", "too strong" or "switch did not pay"
    *_optional(Integer, "demand", "serves"),  # the likeliest demand, and the one that `route` serves
    *_required(Integer, "context_tokens", "first_cache_read", "first_cache_write"),  # of the turn's first request
    *_required(Integer, *COUNTS),
    *_required(Float, *DOLLARS),
    Index("summaries_by_time", "at"),
    Index("summaries_by_session", "session", "at"),
    Index("summaries_by_repository", "repository", "at"),
    Index("summaries_judged", "repository", "at", sqlite_where=text("outcome != 'unknown'")),
    Index("summaries_misrouted", "at", "misroute", sqlite_where=text("misroute IS NOT NULL")),
    Index("summaries_misrouted_in", "repository", "at", "misroute", sqlite_where=text("misroute IS NOT NULL")),
)

# Sums of `summaries` for each local day and repository, once for each facet. `name` is that column's value.
FACETS = ("route", "kind", "area", "session")
totals = Table(
    "totals",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("facet", "day", "repository", "name")),
    *_required(Integer, "size"),  # how many summaries
    *_required(Integer, *COUNTS),
    *_required(Float, *DOLLARS),
    sqlite_with_rowid=False,
)

# Sessions whose summaries are out of date from this time on.
stale = Table("stale", metadata, Column("session", Text, primary_key=True), *_required(Float, "since"))
