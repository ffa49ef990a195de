"""The mod's decision, cut down to what hooks can apply."""

import uuid
from typing import Any

from msgspec.structs import replace

from routerd.claude import events
from routerd.daemon.conversation import LiveTurn
from routerd.daemon.opening import Opening
from routerd.daemon.turns import Turns
from routerd.routing.decision import Decision
from routerd.routing.route import Route


class Choosing(Opening):
    def __init__(
        self,
        turns: Turns,
        client: events.Client,
        text: str,
        *,
        reply: str = "",
        call: str | None = None,
        own: Route | None = None,
    ) -> None:
        """For the main conversation, or for the Agent call whose id is `call`."""
        conversation = turns.conversation
        own = own or conversation.session.default
        stamp: dict[str, Any] = {"session": conversation.id, "n": 0, "at": turns.now}
        event = events.Turn(uuid.uuid4().hex, own, conversation.cwd, text, call, previous_reply=reply, **stamp)
        super().__init__(turns, event, client)

    def choose(self) -> Decision:
        return self._subagent_decision() if self.event.agent else self._main_decision()

    def apply(self, decision: Decision) -> LiveTurn:
        """Begin a main turn whose model a gateway will set."""
        return self._begin(self.at_own_effort(decision))

    def leave(self, decision: Decision, reason: str) -> LiveTurn:
        """Begin a main turn that stays on the session's own route."""
        reasons = tuple(dict.fromkeys((reason, *decision.reasons)))
        return self._begin(replace(decision, route=self.default, basis="untouched", reasons=reasons))

    def unseen(self) -> LiveTurn:
        return self._begin(self._fixed(self.default, "no hook told of its beginning"))

    def at_own_effort(self, decision: Decision) -> Decision:
        """Where only the model can be set: the best of those that are enough at the session's own effort."""
        catalog, effort = self.turns.catalog, self.default.effort
        chosen = catalog.find(decision.route.model)
        if decision.basis == "untouched" or not chosen or chosen.provider:
            return decision
        route = decision.route
        if decision.basis == "routed" and chosen.serves(effort) < chosen.serves(route.effort):
            enough = [
                each
                for each in decision.alternatives
                if not each.excluded and (catalog.serves(Route(each.route.model, effort)) or 0) >= each.serves
                if each.serves >= chosen.serves(route.effort)
            ]
            route = min(enough, key=lambda each: each.expected).route if enough else self.default
        model = catalog.find(route.model)
        return replace(decision, route=Route(route.model, model.fit(effort) if model else effort))
