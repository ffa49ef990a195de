"""Asking the daemon for a plan."""

import os
from pathlib import Path

import msgspec
from msgspec.structs import replace

from routerd.claude import settings
from routerd.claude.hooks import client_of
from routerd.code.root import root_or_folder
from routerd.daemon.client import call
from routerd.home import Home
from routerd.routing.route import Route
from routerd.runs.plans import Launch, RunAsk, RunPlan, ShadowAsk, ShadowPlan


def plan_run(task: str, folder: Path, route: str | None = None, *, gateway: bool = False) -> RunPlan:
    ask = RunAsk(replace(_launch(folder), gateway=gateway), task, route)
    return msgspec.convert(call(Home(), "/runs/plan", msgspec.to_builtins(ask)), RunPlan)


def plan_shadow(folder: Path, sample: int, days: int | None) -> ShadowPlan:
    ask = ShadowAsk(_launch(folder), sample, days)
    return msgspec.convert(call(Home(), "/runs/shadow", msgspec.to_builtins(ask)), ShadowPlan)


def _launch(folder: Path) -> Launch:
    root = root_or_folder(folder)
    client, own = client_of("", root, os.environ), settings.own_route(root)
    default = Route(own["model"], client.effort_variable or own["effort"])
    return Launch(str(folder), default, client.available_models, client.max_effort, client.aliases)
