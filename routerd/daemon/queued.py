"""The prompts that a session has submitted and no turn has taken up yet. They are held in memory only."""

from msgspec import Struct

from routerd.claude import events
from routerd.routing.facts import Prompt

MAX_PROMPTS = 8
KEPT_CHARACTERS = 16_000  # from each end of a prompt; the request is never in the middle of a long paste


class Queued(Struct):
    prompts: list[events.Prompt] = []
    noroute: bool = False
    skill: events.Skill | None = None  # one that the user typed, and that names a route
    resume: events.Start | None = None

    def add(self, event: events.Prompt) -> None:
        if len(event.text) > 2 * KEPT_CHARACTERS:
            event.text = f"{event.text[:KEPT_CHARACTERS]}\n{event.text[-KEPT_CHARACTERS:]}"
        self.prompts = [*self.prompts, event][-MAX_PROMPTS:]

    def forget_withdrawn(self, event: events.Prompt) -> None:
        """Nothing waits in an idle terminal, so what is still here was taken back, or blocked by a hook."""
        if event.idle and event.origin == "composer" and self.prompts:
            self.prompts, self.noroute, self.skill = [], False, None

    def named_route(self, event: events.Skill) -> None:
        if any(prompt.slash for prompt in self.prompts) and (event.effort or event.model != "inherit"):
            self.skill = event

    def peek(self, text: str) -> Prompt:
        """What a new turn answers. With several prompts queued, its own `text` is only the last of them."""
        return _joined(self.prompts) if self.prompts else Prompt(text, "typed" if text else "notification")

    def clear(self) -> None:
        self.prompts, self.noroute, self.skill = [], False, None
        self.resume = None

    def absorb(self) -> Prompt | None:
        """What the user typed during the running turn, which the client hands to its next request."""
        typed = [prompt for prompt in self.prompts if not (prompt.waits or prompt.slash)]
        self.prompts = [prompt for prompt in self.prompts if prompt.waits or prompt.slash]
        self.noroute &= bool(self.prompts)
        return joined if typed and (joined := _joined(typed)).entry == "typed" else None


def _joined(prompts: list[events.Prompt]) -> Prompt:
    asked = [prompt for prompt in prompts if prompt.origin != "task-notification"]
    if not asked:
        return Prompt(prompts[-1].text, "notification")
    from_user = asked[-1].origin in events.USER_ORIGINS
    return Prompt(
        "\n".join(prompt.text for prompt in asked),
        "slash" if asked[-1].slash else "typed" if from_user else "button",
        has_image=any(prompt.has_image for prompt in asked),
    )
