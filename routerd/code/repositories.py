"""The repositories that sessions are working in."""

from collections.abc import Sequence
from pathlib import Path

from routerd.code.critical import Critical, spaced
from routerd.code.root import find_root
from routerd.code.settings import CodeSettings
from routerd.code.summary import Summary
from routerd.routing.facts import CodeFacts


class Repositories:
    def __init__(self, cache_folder: Path, settings: CodeSettings) -> None:
        self._roots: set[Path] = set()
        self.configure(settings)

    def configure(self, settings: CodeSettings) -> None:
        self._settings = settings
        self._critical = Critical(settings)

    def open(self, folder: Path | str) -> None:
        self._roots.add(find_root(folder) or Path(folder))

    def facts(self, folder: Path | str, prompt_text: str, recent: Sequence[str] = ()) -> CodeFacts:
        words = spaced(prompt_text[:8000])
        term = self._critical.terms.find(words)
        return CodeFacts(
            risk=self._settings.weights.critical_term if term else 0.0,
            critical=bool(term),
            hard_term=self._critical.hard_terms.find(words),
            reason=f"critical term {term}" if term else "",
        )

    def is_critical(self, folder: Path | str, path: str) -> bool:
        return bool(self._critical.path(path.removeprefix(f"{find_root(folder) or folder}/")))

    async def ready(self, folder: Path | str) -> None:
        self.open(folder)

    def summaries(self) -> list[Summary]:
        return [Summary(str(root), "skipped") for root in self._roots]

    async def close(self) -> None:
        self._roots.clear()
