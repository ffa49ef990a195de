import subprocess
import sys

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from routerd.ledger.evidence.signs import Signs, is_real_failure
from routerd.routing.assessment import Assessment

DENIED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def said(reaction="none"):
    return Assessment((1, 0, 0, 0), reaction=reaction)


def brief(evidence):
    return [(each.turn, each.kind, each.verdict) for each in evidence]


def begun(*edited):
    signs = Signs()
    signs.prompted("one", 0, "change it", said(), "typed")
    for path in edited:
        edit(signs, path)
    return signs


def edit(signs, path, failed=False):
    return signs.tool(1, "Edit", None, f"/repo/{path}", failed, "")


def bash(signs, command, failed=False, output=""):
    return signs.tool(2, "Bash", command, None, failed, output)


def verdict(signs, ending="answer"):
    return next((each.verdict for each in signs.ended(3, ending)), None)


CHECKS = [
    *("pytest -q", "cd api && uv run pytest tests/test_a.py -x", ".venv/bin/python -m pytest", "python3 -m unittest"),
    *("CI=1 timeout 600 npm test", "npm run test:unit -- --silent", "pnpm --filter web test", "yarn build", "bun test"),
    *("npx vitest run", "npx tsc --noEmit", "npx playwright test", "node --test", "deno test -A", "go test ./..."),
    *("go build ./...", "cargo +nightly test --all", "cargo nextest run", "cargo check", "./gradlew :app:testDebug"),
    *("mvn -q clean verify", "dotnet test", "bundle exec rspec", "bin/rails test", "vendor/bin/phpunit", "mix test"),
    *("php artisan test", "swift build", "flutter test", "make -j8", "make -C lib test", "cmake --build out", "ctest"),
    *("python manage.py test shop", "docker compose exec -T web pytest", "source .venv/bin/activate && pytest"),
    *("(cd web && npm test)", "pytest \\\n  -k 'a or b' 2>&1", "./scripts/run_tests.sh", "bazel test //...", "mypy ."),
]


@pytest.mark.parametrize("command", CHECKS)
def test_a_check_after_an_edit_settles_the_turn(command):
    for failed, expected in ((False, "good"), (True, "bad")):
        signs = begun("app.py")
        bash(signs, command, failed, "Exit code 1\nsomething" if failed else "")
        assert verdict(signs) == expected


@pytest.mark.parametrize(
    "command",
    [
        *("pip install pytest", "grep -rn pytest .", "echo 'npm test'", "cat pytest.ini", "test -f a", "ls tests"),
        *("git commit -m 'fix; pytest passes'", "pytest --collect-only", "npm install test", "make clean", "which tsc"),
        *("git commit -F - <<'EOF'\npytest\nEOF", "# pytest", "go run ./cmd/test", "npm run dev", "pytest &"),
    ],
)
def test_naming_a_runner_is_not_running_it(command):
    signs = begun("app.py")
    bash(signs, command)
    assert verdict(signs) is None


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("pytest | tail -3", "==== 1 failed, 11 passed in 0.2s ====", "bad"),
        ("pytest 2>&1 | tail -3", "\x1b[32m12 passed\x1b[0m, 1 xfailed in 0.2s\r\n", "good"),
        ("pytest | head -3", "collected 12 items", None),
        ("pytest || true", "FAILED tests/test_a.py::test_b", "bad"),
        ("npm test 2>&1 | grep Tests:", "Tests:       2 failed, 9 passed, 11 total", "bad"),
        ("go test ./... | tail", "ok  \tshop/a\t0.1s\n--- FAIL: TestB (0.00s)\nFAIL", "bad"),
        ("go test ./... | tail", "ok  \tshop/a\t0.1s\n?   \tshop/b\t[no test files]", "good"),
        ("cargo test | tail", "test result: ok. 4 passed; 0 failed; 0 ignored", "good"),
        ("cargo build 2>&1 | tail", "error[E0308]: mismatched types", "bad"),
        ("mvn test | tail", "Tests run: 5, Failures: 0, Errors: 0\n[INFO] BUILD SUCCESS", "good"),
        ("rspec | tail", "8 examples, 1 failure", "bad"),
        ("dotnet test | tail -1", "Passed!  - Failed:     0, Passed:    10", "good"),
        ("npx tsc | head", "src/a.ts(3,1): error TS2322: no", "bad"),
        ("python -m unittest; echo done", "Ran 3 tests in 0.1s\n\nOK\ndone", "good"),
    ],
)
def test_behind_a_pipe_only_the_output_tells(command, output, expected):
    signs = begun("app.py")
    bash(signs, command, output=output)
    assert verdict(signs) == expected


@pytest.mark.parametrize(
    ("command", "failed", "output", "expected"),
    [
        ("pytest", True, DENIED, None),
        ("pytest", True, "Claude requested permissions to use Bash, but you haven't granted it yet.", None),
        ("pytest", True, "Exit code 127\nbash: pytest: command not found", None),
        ("pytest", True, "Exit code 143\nCommand timed out after 2m 0s", None),
        ("pytest", True, "Exit code 5\nno tests ran in 0.01s", None),
        ("pytest", False, "Command running in background with ID: b1", None),
        ("pytest | grep FAILED", True, "Exit code 1", None),
        ("pytest && git push", True, "Exit code 1\n3 passed\nfatal: no remote", "good"),
        ("ruff check . && pytest", True, "Exit code 1\nE501 line too long", None),
        ("pytest", True, "Exit code 1\nassert 'request was blocked' == ''\n1 failed", "bad"),
        ("pytest", True, "Exit code 1\nAssertionError: user 7: not found\n1 failed in 0.1s", "bad"),
    ],
)
def test_a_check_that_could_not_run_says_nothing(command, failed, output, expected):
    signs = begun("app.py")
    bash(signs, command, failed, output)
    assert verdict(signs) == expected


def test_running_failing_tests_or_writing_one_is_no_failure():
    for signs in (begun(), begun("tests/test_app.py"), begun("src/app.test.ts"), begun("README.md")):
        edit(signs, "app.py", failed=True)
        bash(signs, "pytest", True)
        assert verdict(signs) is None


def test_only_the_last_result_after_the_last_edit_counts():
    signs = begun("tests/test_app.py")
    bash(signs, "pytest", True)
    edit(signs, "app.py")
    assert verdict(signs) is None
    bash(signs, "pytest")
    edit(signs, "CHANGELOG.md")
    assert verdict(signs) == "good"
    bash(signs, "sed -i 's/a/b/' app.py")
    assert verdict(signs) is None


def test_a_passing_build_does_not_hide_failing_tests():
    signs = begun("app.ts")
    bash(signs, "npm test", True)
    bash(signs, "npm run build")
    assert verdict(signs) == "bad"


def test_a_failure_with_the_edits_stashed_is_not_theirs():
    signs = begun("app.py")
    bash(signs, "pytest")
    bash(signs, "git stash && pytest | tail -1; git stash pop", output="1 failed")
    assert verdict(signs) == "good"


def test_an_interrupt_counts_and_an_api_error_does_not():
    signs = begun("app.py")
    bash(signs, "pytest", True)
    assert signs.ended(3, "error") == []
    assert brief(signs.ended(3, "interrupted")) == [("one", "interrupt", "bad")]


def test_a_reaction_is_about_the_last_human_turn():
    signs = begun()
    assert signs.prompted("note", 5, "Task failed", said("bad"), "notification") == []
    assert brief(signs.prompted("two", 9, "wtf", said("bad"), "typed")) == [("one", "reaction", "bad")]
    assert signs.prompted("two", 9, "wtf", said("bad"), "typed") == []
    assert brief(signs.prompted("three", 12, "thanks", said("good"), "typed")) == [("two", "reaction", "good")]
    assert signs.prompted("four", 15, "now the docs", said(), "typed") == []
    assert Signs().prompted("first", 0, "that is wrong", said("bad"), "typed") == []


@pytest.mark.parametrize(
    "text",
    ["revert", "Undo that.", "no, revert your changes", "can you undo what you did", "put it back", "元に戻して"],
)
def test_a_request_to_revert(text):
    assert brief(begun("app.py").prompted("two", 9, text, said(), "typed")) == [("one", "revert", "bad")]
    assert begun().prompted("two", 9, text, said(), "typed") == []


@pytest.mark.parametrize(
    "text",
    [
        "add an undo button",
        "don't revert it",
        "revert commit 4f2a1c",
        "rollback this transaction on error",
        "undo is slow",
    ],
)
def test_other_senses_of_revert(text):
    assert begun("app.py").prompted("two", 9, text, said(), "typed") == []


@pytest.mark.parametrize(
    ("committed", "command", "reverts"),
    [
        (False, "git restore src/app.py", True),
        (False, "git -C /repo checkout -- .", True),
        (False, "git checkout HEAD -- src/", True),
        (False, "git reset --hard", True),
        (True, "git revert --no-edit HEAD", True),
        (True, "git reset --hard HEAD~1", True),
        (True, "git reset --soft HEAD~1", False),
        (True, "git revert 4f2a1c", False),
        (True, "git restore .", False),
        (False, "git restore other.py", False),
        (False, "git restore --staged src/app.py", False),
        (False, "git checkout src", False),
        (False, "git checkout -b app.py", False),
        (False, "git reset", False),
    ],
)
def test_undoing_the_previous_turn_with_git(committed, command, reverts):
    signs = begun("src/app.py")
    if committed:
        bash(signs, "git add -A && git commit -m 'Change it'")
    signs.prompted("two", 9, "hm", said(), "typed")
    assert bash(signs, command, failed=True) == []
    assert brief(bash(signs, command)) == [("one", "revert", "bad")] * reverts


def test_a_turn_that_takes_back_its_own_edit_blames_nobody():
    signs = begun("app.py")
    signs.prompted("two", 9, "try another way", said(), "typed")
    edit(signs, "app.py")
    assert bash(signs, "git checkout app.py") == []


def test_moving_up_counts_only_soon_after_a_turn():
    signs = begun()
    signs.ended(100, "answer")
    assert brief(signs.moved_up(160)) == [("one", "stronger", "bad")]
    assert signs.moved_up(5000) == Signs().moved_up(1) == []


def test_the_saved_state_goes_on_and_holds_no_text():
    signs = Signs()
    signs.prompted("one", 0, "my secret plan", said(), "typed")
    bash(signs, "sed -i 's/a/b/' app.py --secret && perl -pi -e 's/secret/x/'")
    bash(signs, "TOKEN=secret pytest", True, "secret")
    saved = msgspec.json.encode(signs)
    assert b"secret" not in saved
    assert msgspec.json.decode(saved, type=Signs).ended(3, "answer") == signs.ended(3, "answer") != []


@pytest.mark.parametrize(
    ("name", "output", "real"),
    [
        ("Bash", "Exit code 2\nSyntaxError", True),
        ("Bash", "Exit code 1\nopen: Permission denied", True),
        ("Edit", "<tool_use_error>String to replace not found in file.</tool_use_error>", True),
        ("Bash", "Exit code 1", False),
        ("Grep", "No matches found", False),
        ("Edit", DENIED, False),
        ("Bash", "Permission to use Bash with command rm -rf build has been denied.", False),
        ("Bash", "Exit code 137\n[Request interrupted by user for tool use]", False),
    ],
)
def test_real_failures(name, output, real):
    assert is_real_failure(name, output) == real


PIECES = ["pytest", "git ", "reset", " ", "'", '"', "\\", "\n", "<<EOF", "&&", "|", "(", "-", "sed -i ", "#", "\0", "é"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.booleans(), st.text())
def test_any_command_is_taken(command, failed, output):
    signs = begun()
    assert bash(signs, command, failed, output) == []
    assert all(each.turn == "one" for each in signs.ended(3, "answer"))


def test_the_daemon_can_import_these_without_sqlalchemy():
    code = "import sys, routerd.ledger.evidence.signs, routerd.learning.learner; sys.exit('sqlalchemy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
