"""Each fixture's expected.txt lists every edge, and the definitions of some files with their branches."""

import json
import random
import shutil
from itertools import chain
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from routerd.code.graph import Graph
from routerd.code.imports.linking import relink
from routerd.code.languages import LANGUAGES
from routerd.code.parsing.manifests import read_manifest
from routerd.code.parsing.parser import MAX_FILE_BYTES, read_file
from routerd.code.words import hashed, keys_of

FIXTURES = Path(__file__).parents[1] / "fixtures" / "languages"
each_language = pytest.mark.parametrize("folder", sorted(FIXTURES.iterdir()), ids=lambda folder: folder.name)


def edges(graph):
    return {
        f"{path} {kind} {' '.join(targets)}"
        for path, file in graph.files.items()
        for kind, targets in (("imports", file.imports), ("reaches", file.reaches))
        if targets
    }


def check(graph, folder):
    expected = set((folder / "expected.txt").read_text().splitlines())
    definitions = {line for line in expected if " defines " in line}
    assert edges(graph) == expected - definitions
    for path, _, *names in map(str.split, definitions):
        found = graph.files[path].outline.definitions
        assert [f"{each.owner}.{each.name}:{each.branches}".lstrip(".").removesuffix(":0") for each in found] == names


def test_every_query_has_a_fixture():
    assert {name for language in LANGUAGES for name in language.queries.split()} == {f.name for f in FIXTURES.iterdir()}


@each_language
async def test_edges_and_definitions(folder, graph_of):
    check(await graph_of(folder), folder)


@each_language
async def test_byte_order_marks_and_crlf_change_nothing(folder, graph_of, tree):
    files = (file for file in folder.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    tree.write({file.relative_to(folder): "\ufeff" + file.read_text().replace("\n", "\r\n") for file in files})
    check(await graph_of(tree.root), folder)


@each_language
async def test_changing_files_one_at_a_time_gives_the_graph_that_a_fresh_index_does(folder, graph_of, tmp_path):
    root = Path(shutil.copytree(folder, tmp_path / "copy"))
    graph = await graph_of(root)
    paths, choose = sorted(graph.files), random.Random(1).choice
    for _ in range(15):
        path = choose(paths)
        before = {path: graph.files[path].outline if path in graph.files else None}
        content = choose([None, b"\n", *[(folder / path).read_bytes()] * 3])
        if content is not None:
            (root / path).write_bytes(content)
            graph.add(read_file(root, path))
        elif path in graph.files:
            (root / path).unlink()
            graph.remove(path)
        await relink(graph, before)
        fresh = await graph_of(root)
        assert edges(graph) == edges(fresh), path
        assert sum(map(len, graph.words.buckets.values())) == sum(map(len, fresh.words.buckets.values()))


@each_language
async def test_half_written_files_are_read_without_failing(folder, tree):
    rng = random.Random(2)
    sources = {str(file.relative_to(folder)): file.read_bytes() for file in sorted(folder.rglob("*")) if file.is_file()}
    for _ in range(10):
        graph = Graph()
        for path, source in sources.items():
            cut = rng.randrange(len(source))
            tree.write(
                {path: source[:cut] + rng.choice([b"", b"\xff", b"{", b"::", b'""']) + source[cut + rng.randrange(9) :]}
            )
            graph.add(read_file(tree.root, path))
        await relink(graph, dict.fromkeys(graph.files))
        assert {target for file in graph.files.values() for target in file.imports} <= sources.keys()


async def test_re_exports_in_a_circle_end(tree, graph_of):
    tree.write({"a/index.ts": 'export * from "../b"; export {x} from "../b"', "b/index.ts": 'export {x} from "../a"'})
    graph = await graph_of(tree.write({"c.ts": 'import {x, y} from "./a"'}).root)
    assert graph.files["c.ts"].imports == ("a/index.ts",)


@pytest.mark.parametrize("source", ["function f() {}\n" * (MAX_FILE_BYTES // 10), "function f() {};" * 5000])
def test_huge_and_minified_files_are_known_by_path_alone(tree, source):
    file = read_file(tree.write({"bundle.js": source}).root, "bundle.js")
    assert (list(keys_of(file)), file.outline.definitions) == ([hashed("/bundl")], ())


json_values = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["compilerOptions", "paths", "extends", "exports", "imports", "name", "."]), inner
        )
    ),
    max_leaves=6,
)


@settings(max_examples=60)
@given(json_values, st.sampled_from(["package.json", "tsconfig.json"]))
def test_a_manifest_of_any_shape_is_well_typed_or_refused(value, name):
    if manifest := read_manifest(name, json.dumps(value).encode()):
        assert all(
            isinstance(each, str) for each in (manifest.name, *manifest.extends, *chain(*manifest.aliases.values()))
        )
