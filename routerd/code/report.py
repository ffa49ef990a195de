"""Describe a repository, a file or a symbol for people."""

from pathlib import Path

from routerd.code.coverage import tests_of
from routerd.code.graph import Graph
from routerd.code.languages import language_of
from routerd.code.locate import files_meant
from routerd.code.repository import Repository
from routerd.code.summary import Detail, Place, Summary
from routerd.code.words import USES
from routerd.errors import UserError

MAX_CHOICES = 8


def summarise(repository: Repository) -> Summary:
    index, graph, root = repository.index, repository.graph, str(repository.root)
    problems = [repository.settings_problem] if repository.settings_problem else []
    if not index:
        return Summary(root, "skipped", problems=tuple(problems))
    if index.ready:
        repository.rank()  # for the next summary
    return Summary(
        root=root,
        state="ready" if index.ready else "skipped" if index.failed else "indexing",
        done=index.done,
        total=index.total,
        files=len(graph.files),
        lines=graph.lines,
        definitions=graph.definitions,
        imports=graph.imports,
        languages=dict((+graph.languages).most_common()),
        watches=index.watches,
        riskiest=repository.riskiest,
        problems=(*problems, *index.problems),
    )


def describe(repository: Repository, subject: str, folder: Path) -> Detail:
    """Describe a file, given whole or by the end of its path, or else a symbol such as `Page.number`."""
    graph = repository.graph
    whole = repository.relative(str(folder / subject))
    paths = [whole] if whole in graph.files else files_meant(graph, subject, repository.relative(str(folder)) or "")
    symbol = subject.removesuffix("()").replace("::", ".")
    definers = (
        [] if whole in graph.files else sorted(graph.defining(symbol), key=lambda file: (file.is_test, file.path))
    )
    if definers:
        return _detail(repository, [file.path for file in definers], symbol)
    if len(paths) > 1:
        raise UserError(
            f"{subject} fits {len(paths)} files. Name one, such as {', '.join(sorted(paths)[:MAX_CHOICES])}."
        )
    if not paths and (folder / subject).is_dir():
        raise UserError(f"{subject} is a folder. Name a file or a symbol, or give --path for another repository.")
    if not paths:
        raise UserError(
            f"the graph of {repository.root} has no file or symbol called {subject}. "
            "Check the spelling, and that git does not ignore the file."
        )
    return _detail(repository, paths, "")


def _detail(repository: Repository, paths: list[str], symbol: str) -> Detail:
    graph = repository.graph
    file = graph.files[paths[0]]
    risk = repository.risks.of(file.path, symbol)
    name = symbol.rpartition(".")[2]
    mentioning = {each.path for each in graph.holding(USES + name)} if symbol else graph.files.keys()

    def using(users: set[str]) -> list[str]:
        return sorted(users & mentioning)

    dependents = {user for path in paths for user in graph.importers.under(path)}
    return Detail(
        path=file.path,
        symbol=symbol,
        language=language.name if (language := language_of(file.path)) else "",
        lines=file.lines,
        definitions=[place for path in paths for place in _places(graph, path, symbol)],
        imports=list(file.imports),
        dependents=using(dependents),
        indirect_dependents=using({user for path in paths for user in graph.reachers.under(path)} - dependents),
        tests=using({test for path in paths for test in tests_of(graph, path)}),
        commits=repository.index.churn.get(file.path, 0) if repository.index else 0,
        risk=risk.value,
        risk_parts=risk.parts,
        critical=risk.critical,
        reason=risk.reason,
    )


def _places(graph: Graph, path: str, symbol: str) -> list[Place]:
    named = ((f"{each.owner}.{each.name}".lstrip("."), each) for each in graph.files[path].outline.definitions)
    return [Place(name, path, each.line, each.branches) for name, each in named if symbol in ("", name, each.name)]
