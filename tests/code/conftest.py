import asyncio
import subprocess
import time

import pytest

from routerd.code.graph import Graph
from routerd.code.imports.linking import relink
from routerd.code.parsing.parser import read_file
from routerd.code.repositories import Repositories
from routerd.code.settings import CodeSettings


class Tree:
    """A folder of files, which `commit` makes a git repository."""

    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def git(self, *arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, files):
        self.write(files)
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", "Change files")
        return self


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path.resolve() / "project")


@pytest.fixture
async def repositories(tmp_path):
    repositories = Repositories(tmp_path / "cache", CodeSettings())
    yield repositories
    await repositories.close()


@pytest.fixture(scope="session")
def graph_of():
    """Index a folder in this process."""

    async def graph_of(root):
        graph = Graph()
        for file in sorted(root.rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                graph.add(read_file(root, str(file.relative_to(root))))
        await relink(graph, dict.fromkeys(graph.files))
        return graph

    return graph_of


@pytest.fixture(scope="session")
def eventually():
    async def eventually(condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, "the condition never held"
            await asyncio.sleep(0.01)

    return eventually
