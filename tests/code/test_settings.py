from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from routerd.code.globs import Globs
from routerd.code.root import find_root, head_commit, main_root, project_root
from routerd.code.settings import CodeSettings, Weights, read_project
from routerd.errors import UserError


def test_a_repositorys_lists_add_to_the_users_and_its_weights_replace_them(tree):
    tree.write({".routerd.toml": '\ufeffhard_terms = ["b"]\r\ntest_command = "make"\r\n[weights]\r\nchurn = 1\r\n'})
    project = read_project(tree.root)
    merged = project.over(CodeSettings(hard_terms=("a",), weights=Weights(note=0.1)))
    assert (merged.hard_terms, merged.weights, project.test_command) == (("a", "b"), Weights(note=0.1, churn=1), "make")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[providers.x]\nbase_url = "http://127.0.0.1"', "providers"),
        ("store_prompts = true", "store_prompts"),
        ("max_files = 9999999", "max_files"),
        ("[weights]\nchrun = 1", "chrun"),
        ("[weights]\nchurn = 2", "weights"),
        ('hard_terms = "a"', "hard_terms"),
        ("hard_terms = [", "Invalid"),
        pytest.param("hard_terms = [" + '"a",' * 201 + "]", "200", id="many"),
        pytest.param("a = " + "[" * 5000, "recursion", id="deep"),
        pytest.param("#" * 70_000, "larger than", id="large"),
        (b"\xff\xfe", "decode"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tree, text, cause):
    with pytest.raises(UserError, match=rf"\.routerd\.toml is ignored: .*{cause}.*Mend it"):
        read_project(tree.write({".routerd.toml": text}).root)


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("auth", "src/Auth/a.py", True),
        ("auth", "src/oauth/a.py", False),
        ("/auth", "src/auth/a.py", False),
        ("./src/", "src/a.py", True),
        ("src/*.py", "src/deep/a.py", False),
        ("src/**/a.py", "src/a.py", True),
        ("**/b/**/*.sql", "a/b/c/b/d.sql", True),
        ("a*a", "a", False),
        ("pages/[id]", "pages/[id]/a.ts", True),
        ("*a" * 99 + "b", "a" * 250, False),
        ("**/a/" * 39 + "b", "a/" * 80 + "c", False),
    ],
)
def test_globs(glob, path, matches):
    assert bool(Globs([glob]).match(path)) == matches


@given(st.text("ab*", min_size=1, max_size=6), st.text("ab", min_size=1, max_size=6))
def test_a_glob_for_one_name_agrees_with_fnmatch(glob, name):
    assert bool(Globs([glob]).match(name)) == fnmatchcase(name, glob)


def test_roots_and_commits_are_read_without_git(tree, tmp_path):
    assert find_root(tree.root) is None
    tree.commit({"a/b/c.py": ""})
    linked = tmp_path.resolve() / "linked"
    tree.git("worktree", "add", "--detach", linked)
    assert (find_root(tree.root / "a/b"), find_root(linked / "a")) == (tree.root, linked)
    assert main_root(linked) == main_root(tree.root) == tree.root
    assert head_commit(tree.root) == head_commit(linked) == tree.git("rev-parse", "HEAD")
    tree.git("pack-refs", "--all")
    assert head_commit(tree.root) == head_commit(linked)
    tree.git("switch", "--orphan", "unborn")
    assert head_commit(tree.root) == ""


def test_a_home_folder_under_git_is_not_one_project(tree, monkeypatch):
    monkeypatch.setenv("HOME", str(tree.commit({"a/b/c.py": "", "d/.routerd.toml": "#", "d/e/f.py": ""}).root))
    assert project_root(tree.root / "a/b") == tree.root / "a/b"
    assert project_root(tree.root / "d/e") == tree.root / "d"
