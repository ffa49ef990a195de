"""What kind of repository this is, and the default that suits it."""

import re
from collections import Counter

from msgspec import Struct

from routerd.code.graph import is_source
from routerd.code.languages import language_of
from routerd.code.pace import Pace
from routerd.code.paths import ancestors, folder_of
from routerd.code.repository import Repository

SMALL_LINES, LARGE_LINES = 10_000, 100_000  # of source, without tests
MOSTLY_CRITICAL = 0.25  # of the source files
MAX_CRITICAL_PLACES = 12

# A framework is known by the start of what files import, and a test command by a file in the root.
IMPORTS = {
    "django": "Django", "flask": "Flask", "fastapi": "FastAPI", "aiohttp": "aiohttp", "sqlalchemy": "SQLAlchemy",
    "celery": "Celery", "pytest": "pytest", "torch": "PyTorch", "tensorflow": "TensorFlow", "pandas": "pandas",
    "react": "React", "react-native": "React Native", "next": "Next.js", "vue": "Vue", "nuxt": "Nuxt",
    "svelte": "Svelte", "@angular": "Angular", "express": "Express", "fastify": "Fastify", "@nestjs": "NestJS",
    "electron": "Electron", "vite": "Vite", "vitest": "Vitest", "@jest": "Jest", "@prisma": "Prisma",
    "github/com/gin-gonic": "Gin", "github/com/labstack/echo": "Echo", "github/com/spf13/cobra": "Cobra",
    "google/golang/org/grpc": "gRPC", "tokio": "Tokio", "axum": "Axum", "actix_web": "Actix", "serde": "Serde",
    "org/springframework": "Spring", "org/junit": "JUnit", "android": "Android", "androidx": "Android",
    "io/ktor": "Ktor", "Microsoft/AspNetCore": "ASP.NET Core", "UnityEngine": "Unity", "rails": "Rails",
    "sinatra": "Sinatra", "Illuminate": "Laravel", "Symfony": "Symfony", "SwiftUI": "SwiftUI", "UIKit": "UIKit",
    "Vapor": "Vapor", "QtCore": "Qt", "boost": "Boost",
}  # fmt: skip
TEST_COMMANDS = {
    "Cargo.toml": "cargo test", "go.mod": "go test ./...", "manage.py": "python manage.py test", "tox.ini": "tox",
    "pyproject.toml": "pytest", "pnpm-lock.yaml": "pnpm test", "yarn.lock": "yarn test", "package.json": "npm test",
    "gradlew": "./gradlew test", "pom.xml": "mvn test", "Gemfile": "bundle exec rake", "composer.json": "composer test",
    "Package.swift": "swift test", "Makefile": "make test",
}  # fmt: skip


class Share(Struct, frozen=True):
    name: str
    files: int
    lines: int


class Suggestion(Struct, frozen=True):
    model: str
    effort: str
    dial: str
    reason: str


class Profile(Struct, frozen=True):
    root: str
    files: int
    lines: int
    test_files: int
    size: str
    languages: list[Share]
    frameworks: list[str]
    critical: dict[str, str]  # the folders or files that hold most critical sources, each with its group
    test_command: str  # a guess
    suggested: Suggestion


async def profile(repository: Repository) -> Profile:
    graph, pace = repository.graph, Pace()
    files, lines, critical = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
    frameworks, modules = set[str](), set[str]()
    source_lines = 0
    for file in list(graph.files.values()):
        if language := language_of(file.path):
            files[language.name] += 1
            lines[language.name] += file.lines
            for module in {imported.module for imported in file.outline.imports} - modules:
                modules.add(module)
                prefixes = ancestors(re.sub(r"\.|::|\\", "/", module.removeprefix("<")))
                frameworks.update(IMPORTS[prefix] for prefix in prefixes if prefix in IMPORTS)
        if is_source(file):
            source_lines += file.lines
            if group := repository.critical.path(file.path):
                above = [each for each in ancestors(folder_of(file.path)) if each and repository.critical.path(each)]
                critical[f"{above[-1]}/" if above else file.path, group] += 1
        await pace.breathe()
    size = "small" if source_lines < SMALL_LINES else "medium" if source_lines < LARGE_LINES else "large"
    return Profile(
        root=str(repository.root),
        files=len(graph.files),
        lines=lines.total(),
        test_files=files.total() - graph.sources,
        size=size,
        languages=[Share(name, files[name], count) for name, count in lines.most_common()],
        frameworks=sorted(frameworks, key=str.lower),
        critical=dict(place for place, _ in critical.most_common(MAX_CRITICAL_PLACES)),
        test_command=next((command for name, command in TEST_COMMANDS.items() if name in graph.files), ""),
        suggested=_suggest(size, critical.total() / max(graph.sources, 1)),
    )


def _suggest(size: str, critical_share: float) -> Suggestion:
    """A rule of thumb. The default model is only the ceiling, so it is chosen for the hardest turns."""
    if critical_share >= MOSTLY_CRITICAL:
        return Suggestion("opus", "high", "quality", f"{critical_share:.0%} of the source is on a critical path")
    if size == "large":
        return Suggestion("opus", "high", "balanced", f"it has over {LARGE_LINES:,} lines besides its tests")
    if size == "small" and not critical_share:
        return Suggestion("sonnet", "high", "economy", "it is small, and nothing in it is on a critical path")
    return Suggestion("opus", "medium", "balanced", "it has critical code" if critical_share else "it is not small")
