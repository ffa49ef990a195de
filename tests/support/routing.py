"""Routers whose assessments a test states outright, so that the policy is tested apart from the trained model."""

from functools import cache

from routerd.routing.account import Account
from routerd.routing.assessment import Assessment
from routerd.routing.assessor import Assessor
from routerd.routing.catalog import Catalog
from routerd.routing.facts import Prompt
from routerd.routing.policy import Policy
from routerd.routing.route import Route
from routerd.routing.router import Router
from routerd.routing.session import Session
from routerd.routing.usage import Usage

NOW = 1_000_000.0
OPUS, SONNET, HAIKU = "claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5"
CHORE = Assessment((0.96, 0.03, 0.009, 0.001), "chore")
ROUTINE = Assessment((0.05, 0.9, 0.045, 0.005), "bugfix")
SUBSTANTIAL = Assessment((0.01, 0.09, 0.89, 0.01), "feature")
HARD = Assessment((0.01, 0.04, 0.25, 0.7), "design")

assessor = cache(Assessor.load)
catalog = cache(Catalog.load)


def router(models=None, **policy):
    return Router(Policy(**policy), Catalog.load(models) if models else catalog(), assessor())


def decide(assessment, session=None, account=None, *, prompt="go on", using=None, **known):
    prompt = Prompt(prompt) if isinstance(prompt, str) else prompt
    return (using or router()).decide(
        prompt, session or Session(), account or Account(), NOW, assessment=assessment, **known
    )


def warm(tokens, model=OPUS, effort="medium", *, ago=30, five_minutes=False, **session):
    """A session whose last turn, of substantial work, ran on this route."""
    usage = Usage(cache_write_5m=tokens) if five_minutes else Usage(cache_write_1h=tokens)
    return Session(**session).started(decide(SUBSTANTIAL)).answered(Route(model, effort), usage, NOW - ago)


def serves(decision):
    return catalog().serves(decision.route)
