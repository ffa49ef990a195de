"""What the user's own outcomes have taught, held in memory for each repository."""

from routerd.ledger.ledger import Ledger
from routerd.routing.experience import Experience


class Learner:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def experience(self, repository: str) -> Experience:
        return Experience()

    async def fresh(self, repository: str) -> Experience:
        return Experience()
