"""Whether handing a turn to a subagent is expected to pay. The main model still briefs it, and reports back."""

from routerd.daemon.turns import Turns
from routerd.routing.costs import Size, load_cost, work_cost
from routerd.routing.decision import Decision
from routerd.routing.facts import Prompt
from routerd.routing.route import Route

HANDOVER = Size(requests=2, reread=0, growth=2000, output=800)  # the brief, the wait, and retelling the report
STANDS_ALONE_BELOW = 0.3  # the chance that the task needs the conversation, which a subagent does not have
WORTH_BELOW = 0.8  # of the turn's own cost: the estimates are rough, and a hand-over takes time


def handover(turns: Turns, prompt: Prompt, decision: Decision) -> tuple[Route, str] | None:
    """The subagent's route and the reason, given the decision that the mod would have applied."""
    assessment, session, state = decision.assessment, turns.conversation.session, turns.state
    if decision.basis == "untouched" or prompt.entry != "typed" or prompt.has_image:
        return None
    if assessment.follows >= STANDS_ALONE_BELOW or assessment.kind == "chat" or assessment.reaction == "bad":
        return None
    if decision.basis == "pinned":
        return None if turns.same_model(decision.route, session.default) else (decision.route, decision.reasons[0])
    own = turns.catalog.find(session.default.model)
    here = [each for each in decision.alternatives if turns.same_model(each.route, session.default)]
    here = [each for each in here if not turns.stronger(each.route, session.default)]
    if not own or not here:
        return None
    experience = state.learner.experience(turns.conversation.repository)
    brief = Prompt(prompt.text, "subagent")
    theirs = state.router.decide(
        brief, session, state.account, turns.now, decision.facts, experience, decision.unshifted
    )
    there = next((each for each in theirs.alternatives if each.route == theirs.route), None)
    if not there:
        return None
    context, seconds = session.context, session.cache_seconds
    cache = session.readable(turns.now).get(own.id)
    loading = load_cost(own, context, min(cache.tokens, context) if cache else 0, seconds)
    kept = here[-1].turn + here[-1].penalty - loading  # the conversation is loaded either way
    handed = work_cost(own, context, HANDOVER, seconds) + there.expected
    if handed >= WORTH_BELOW * kept:
        return None
    return theirs.route, f"{theirs.reasons[0]}, about ${kept - handed:.2f} cheaper there"
