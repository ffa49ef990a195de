"""The warm graph, with real git, real watches and real child processes."""

import asyncio
import contextlib
import gc
import os
import shutil
import weakref
from pathlib import Path

import psutil
import pytest

from routerd.code.graph import Graph
from routerd.code.parsing import pool
from routerd.code.repositories import Repositories
from routerd.code.settings import CodeSettings

FILES = {"app/core.py": "def settle(): ...\n", "app/user.py": "from app.core import settle\n", ".gitignore": "out/\n"}


def children(package=""):
    found = psutil.Process().children()
    return [
        child
        for child in found
        if child.status() != "zombie" and f"routerd.code.{package}" in " ".join(child.cmdline())
    ]


def first_file(repositories, tree, prompt):
    return next((file.path for file in repositories.facts(tree.root, prompt).files), None)


async def test_before_the_graph_is_ready_paths_and_terms_still_count(repositories, tree):
    tree.commit({"app/billing/tax.py": "", ".routerd.toml": 'hard_terms = ["rounding"]'})
    facts = repositories.facts(tree.root / "app", "fix the rounding in @billing/tax.py")
    assert repositories.summaries()[0].state == "indexing"
    assert (facts.reason, facts.hard_term) == ("touches app/billing/tax.py: critical path payments", "rounding")
    assert repositories.facts(tree.root, "go on", [f"{tree.root}/app/billing/tax.py", "/elsewhere/auth.py"]).critical
    assert repositories.is_critical(tree.root / "app", "billing/tax.py")
    assert not repositories.is_critical(tree.root, "/elsewhere/auth.py")


async def test_an_ignored_file_counts_when_it_is_asked_about_and_not_when_a_log_names_it(repositories, tree):
    await repositories.ready(tree.commit(FILES).write({"out/auth.js": "", "node_modules/sso/index.js": ""}).root)
    assert first_file(repositories, tree, "fix out/auth.js") == "out/auth.js"
    log = "warning in out/auth.js\n" * 20
    for prompt in (f"fix app/core.py\n{log}done", "node_modules/sso/index.js warns about app/core.py"):
        facts = repositories.facts(tree.root, prompt)
        assert (facts.files[0].path, facts.files[0].why) == ("app/core.py", "named")
        assert "touches app/core.py" in facts.reason


async def test_edits_renames_deletions_and_branch_switches_are_followed(repositories, tree, eventually):
    repository = await repositories.ready(tree.commit(FILES).root)
    importers = repository.graph.importers
    await eventually(lambda: repository.index.watches)
    assert list(importers["app/core.py"]) == ["app/user.py"]

    tree.write({"app/core.py": "def settle(): ...\ndef reconcile(): ...\n"})
    await eventually(lambda: first_file(repositories, tree, "fix reconcile()") == "app/core.py")

    (tree.root / "app/core.py").rename(tree.root / "app/books.py")
    await eventually(lambda: first_file(repositories, tree, "fix reconcile()") == "app/books.py" and not importers)

    (tree.root / "new/empty").mkdir(parents=True)
    await eventually(lambda: repository.index.watches == 4)
    tree.write({"new/empty/job.py": "import app.books\n"})
    await eventually(lambda: "app/books.py" in importers)

    tree.git("switch", "-c", "other")
    tree.commit({})
    tree.git("switch", "-")
    await eventually(lambda: repository.graph.files.keys() == FILES.keys() and "app/core.py" in importers)

    shutil.rmtree(tree.root / "app")
    tree.write({"app/again.py": ""})
    await eventually(lambda: repository.graph.files.keys() == {".gitignore", "app/again.py"})
    tree.write({"app/again.py": "def revived(): ...\n"})
    await eventually(lambda: first_file(repositories, tree, "revived()") == "app/again.py")


async def test_a_refresh_holds_every_change_made_before_it(repositories, tree):
    repository = await repositories.ready(tree.commit(FILES).root)
    for number, folder in enumerate(["app", "app", "new", "new", "app/deep/er", "app"]):
        tree.commit({f"{folder}/m{number}.py": "import app.core\n"})
        await repositories.refresh(tree.root).settled()
        assert len(repository.graph.importers["app/core.py"]) == number + 2
        assert f"{folder}/m{number}.py" in repository.index.churn


async def test_folders_without_a_listed_file_are_watched_too(repositories, tree, eventually):
    tree.commit(FILES).write({"app/left/behind/__pycache__/old.pyc": ""})
    repository = await repositories.ready(tree.root)
    await eventually(lambda: repository.index.watches == 4)
    tree.write({"app/left/behind/old.py": ""})
    await eventually(lambda: "app/left/behind/old.py" in repository.graph.files)


async def test_watching_survives_odd_changes(repositories, tree, eventually):
    repository = await repositories.ready(tree.commit({"a.py": ""}).root)
    await eventually(lambda: repository.index.watches)

    (tree.root / "a.py").unlink()
    tree.write({"a.py/b.py": ""})
    await eventually(lambda: repository.graph.files.keys() == {"a.py/b.py"})

    with contextlib.suppress(OSError):  # macOS refuses a name that is not UTF-8
        tree.write({os.fsdecode(b"caf\xe9.txt"): ""})
    tree.write({"c.py": ""})
    await eventually(lambda: "c.py" in repository.graph.files)
    assert repository.index.problems == []

    shutil.rmtree(tree.root)
    await eventually(lambda: not repository.graph.files)
    tree.commit({"cloned.py": "", ".gitignore": "d.py", "d.py": ""})
    await eventually(lambda: repository.graph.files.keys() == {"cloned.py", ".gitignore"})


async def test_ignored_trees_links_and_pipes_are_neither_watched_nor_read(repositories, tree, eventually):
    tree.commit(FILES).write({f"{top}/d{number}/a.py": "" for top in ("out", "node_modules") for number in range(20)})
    (tree.root / "link.py").symlink_to(tree.write({"../outside.py": ""}).root / "../outside.py")
    os.mkfifo(tree.root / "pipe.py")
    repository = await repositories.ready(tree.root)
    await eventually(lambda: repository.index.watches)
    tree.write({"app/out/deep/b.py": "", "app/last.py": ""})
    await eventually(lambda: "app/last.py" in repository.graph.files)
    assert (repository.graph.files.keys(), repository.index.watches) == ({*FILES, "app/last.py"}, 2)
    (tree.root / "link.py").replace(tree.root / "app/last.py")
    await eventually(lambda: "app/last.py" not in repository.graph.files)


async def test_notes_and_the_repositorys_settings_are_followed(repositories, tree, eventually):
    repository = await repositories.ready(tree.commit(FILES).root)
    tree.write({"CLAUDE.md": "app/core.py is fragile"})
    await eventually(lambda: repositories.is_critical(tree.root, "app/core.py"))
    tree.write({".routerd.toml": 'ignore = ["user.py"]'})
    await eventually(lambda: repository.index.ready and "app/user.py" not in repository.graph.files)
    tree.write({".routerd.toml": "[providers.x]"})
    await eventually(lambda: "app/user.py" in repository.graph.files)
    assert "is ignored" in repositories.summaries()[0].problems[0]
    assert repositories.facts(tree.root, "go on").reason.startswith(".routerd.toml is ignored")
    repositories.configure(CodeSettings(critical_paths=("user.py",)))
    assert repositories.is_critical(tree.root, "app/user.py")


async def test_churn_counts_commits_but_not_sweeping_ones(repositories, tree):
    tree.commit({f"m{number}.py": "" for number in range(60)})
    for number in range(3):
        tree.commit({"m0.py": f"a = {number}", "ü b.py": f"a = {number}"})
    assert (await repositories.ready(tree.root)).index.churn == {"m0.py": 3, "ü b.py": 3}


async def test_a_restart_and_a_new_worktree_parse_only_what_differs(repositories, tree, tmp_path, monkeypatch):
    await repositories.ready(tree.commit(FILES).root)
    await repositories.close()
    tree.git("worktree", "add", "--detach", linked := tmp_path / "linked")
    (tree.write({"app/core.py": "def other(): ...\n"}).root / ".gitignore").unlink()
    added, add = [], Graph.add
    monkeypatch.setattr(Graph, "add", lambda graph, file: (added.append(file.path), add(graph, file)))
    assert list((await repositories.ready(linked)).graph.importers["app/core.py"]) == ["app/user.py"]
    assert added == []
    assert (await repositories.ready(tree.root)).graph.files.keys() == {"app/core.py", "app/user.py"}
    assert added == ["app/core.py"]


@pytest.mark.parametrize("damage", [lambda saved: saved[:-9], lambda saved: saved.replace(b"settle", b"nettle")])
async def test_a_damaged_cache_is_passed_over(repositories, tree, tmp_path, damage):
    await repositories.ready(tree.commit(FILES).root)
    await repositories.close()
    (saved,) = (tmp_path / "cache").rglob("*.graph")
    saved.write_bytes(damage(saved.read_bytes()))
    await repositories.ready(tree.root)
    assert first_file(repositories, tree, "fix settle()") == "app/core.py"


async def test_indexing_runs_nothing_of_the_repositorys_and_writes_nothing(repositories, tree, tmp_path, eventually):
    ran = tmp_path / "ran"
    tree.commit(FILES | {".gitattributes": "* filter=x diff=x\n", "msgspec.py": f"open({str(ran)!r}, 'w')"})
    for name in ("program", "hooks/post-index-change"):
        (tree.write({f".git/{name}": f"#!/bin/sh\ntouch {ran}\n"}).root / ".git" / name).chmod(0o755)
    for key in ("core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "filter.x.clean", "gpg.program"):
        tree.git("config", key, tree.root / ".git/program")
    tree.git("config", "log.showSignature", "true")
    tree.write({"app/core.py": "changed = 1\n"})

    def git_files():
        return {file: file.stat().st_mtime_ns for file in (tree.root / ".git").rglob("*")}

    before = git_files()
    repository = await repositories.ready(tree.root)
    await eventually(lambda: repository.index.watches)
    tree.write({"new/file.py": ""})
    await eventually(lambda: "new/file.py" in repository.graph.files)
    assert (ran.exists(), git_files()) == (False, before)


async def test_outside_git_clutter_is_left_out_and_the_home_folder_is_skipped(repositories, tree):
    tree.write({"a.py": "", "venv/b.py": "", ".cache/c.py": ""})
    assert (await repositories.ready(tree.root)).graph.files.keys() == {"a.py"}
    for folder in (Path.home(), "/"):
        assert (await repositories.ready(folder)).index is None
        assert repositories.facts(folder, "rotate the signing key").critical


async def test_past_the_limit_the_sessions_subfolder_comes_first(repositories, tree):
    tree.commit({f"{folder}/m{number}.py": "" for folder in "abz" for number in range(10)})
    repositories.configure(CodeSettings(max_files=12))
    files = (await repositories.ready(tree.root / "z")).graph.files
    assert (len(files), sum(path.startswith("z/") for path in files)) == (12, 10)
    assert "code.max_files" in repositories.summaries()[0].problems[0]


async def test_idle_and_surplus_repositories_are_dropped_with_their_processes(tmp_path, eventually):
    repositories = Repositories(tmp_path / "cache", CodeSettings(max_repositories=1))
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "m.py").touch()
        await repositories.ready(tmp_path / name)
    assert [Path(summary.root).name for summary in repositories.summaries()] == ["b"]
    assert repositories.facts(tmp_path / "a", "fix m.py").files[0].path == "m.py"
    assert [summary.state for summary in repositories.summaries()] == ["ready", "skipped"]  # the busy one stays
    repositories.configure(CodeSettings(idle_minutes=0.002))
    await eventually(lambda: not repositories.summaries() and not children())
    await repositories.close()


async def test_a_graph_that_is_replaced_or_dropped_is_freed_without_the_collector(repositories, tree, eventually):
    gc.disable()
    try:
        repository = await repositories.ready(tree.commit(FILES).root)
        replaced = weakref.ref(repository.graph)
        repository.restart(fresh=True)
        dropped = weakref.ref((await repositories.ready(tree.root)).graph)
        await repositories.close()
        await eventually(lambda: not replaced() and not dropped())
    finally:
        gc.enable()


async def test_a_parser_that_hangs_costs_one_file(repositories, tree, eventually, monkeypatch):
    repository = await repositories.ready(tree.commit(FILES).root)
    await eventually(lambda: children("parsing"))
    children("parsing")[0].suspend()
    monkeypatch.setattr(pool, "BATCH_TIMEOUT_SECONDS", 0.2)
    tree.write({"stuck.py": "def lost(): ...\n"})
    await eventually(lambda: "stuck.py" in repository.graph.files)
    monkeypatch.setattr(pool, "BATCH_TIMEOUT_SECONDS", 20)
    tree.write({"next.py": "def found_again(): ...\n"})
    await eventually(lambda: first_file(repositories, tree, "found_again()") == "next.py")


async def test_when_the_scanner_dies_the_graph_still_answers_and_a_refresh_revives_it(repositories, tree, eventually):
    repository = await repositories.ready(tree.commit(FILES).root)
    children("scanning")[0].kill()
    await eventually(lambda: repository.index.failed)
    assert first_file(repositories, tree, "fix settle()") == "app/core.py"
    assert "failed" in repositories.summaries()[0].problems[0]
    await asyncio.wait_for(repositories.refresh(tree.write({"later.py": ""}).root).settled(), 20)
    assert "later.py" in repository.graph.files
