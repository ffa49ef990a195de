"""The languages that are parsed. To add one, add a row here, a file in parsing/queries/ and a fixture."""

from msgspec import Struct

from routerd.code.paths import extension


class Language(Struct, frozen=True):
    name: str
    extensions: str
    grammar: str  # `tree_sitter_<module>.<function>`, without the prefix
    queries: str  # files in parsing/queries/, joined
    imports: str  # the rule in `linking.RESOLVERS` that turns its imports into files
    skim: str = ""  # for tests, which need no complexity: a pattern for whole imports, and for a definition's name


# Tests are often most of a Python repository, and parsing their bodies would be most of the time to index it.
PYTHON_SKIM = (
    r"\n(?P<indent>[ \t]*+)(?:(?:async def|def|class) +(?P<name>\w+)"
    r"|(?P<import>(?:from [\w.]+ )?import (?:\((?:[^()#]++|#.*+)*+\)|(?:\\\r?\n|.)*+)))"
)
LANGUAGES = (
    Language("Python", "py pyi", "python.language", "python", "python", PYTHON_SKIM),
    Language("JavaScript", "js jsx mjs cjs", "javascript.language", "javascript", "javascript"),
    Language("TypeScript", "ts mts cts", "typescript.language_typescript", "javascript typescript", "javascript"),
    Language("TypeScript", "tsx", "typescript.language_tsx", "javascript typescript", "javascript"),
    Language("Go", "go", "go.language", "go", "go"),
    Language("Rust", "rs", "rust.language", "rust", "rust"),
    Language("Java", "java", "java.language", "java", "namespaces"),
    Language("Kotlin", "kt kts", "kotlin.language", "kotlin", "namespaces"),
    Language("C", "c", "c.language", "c", "includes"),
    Language("C", "h", "cpp.language", "c cpp", "includes"),  # as often C++, whose grammar reads both
    Language("C++", "cc cpp cxx hh hpp hxx", "cpp.language", "c cpp", "includes"),
    Language("C#", "cs", "c_sharp.language", "c_sharp", "namespaces"),
    Language("Ruby", "rb rake", "ruby.language", "ruby", "includes"),
    Language("PHP", "php", "php.language_php", "php", "namespaces"),
    Language("Swift", "swift", "swift.language", "swift", "includes"),
    Language("Shell", "sh bash", "bash.language", "bash", "includes"),
)
_BY_EXTENSION = {ending: language for language in LANGUAGES for ending in language.extensions.split()}


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(extension(path))
