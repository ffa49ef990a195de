from routerd.code.root import find_root, head_commit, main_root, project_root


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
