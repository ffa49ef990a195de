from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from routerd.code.globs import Globs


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
