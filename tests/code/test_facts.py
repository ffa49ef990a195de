"""What a prompt is found to be about, and how risky that is."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from routerd.code.coverage import tests_of as find_tests
from routerd.code.critical import Critical
from routerd.code.facts import code_facts
from routerd.code.locate import locate
from routerd.code.mentions import read_mentions
from routerd.code.notes import Note
from routerd.code.paths import is_test
from routerd.code.risk import Risks
from routerd.code.settings import CodeSettings, Weights

LEDGER = "app/payments/ledger.py"
SHOP = {
    LEDGER: "def post_entry(amount):\n    return amount\n\n\nclass Journal:\n    def close(self): ...\n",
    "app/paging.py": "def paginate(rows):\n    return rows\n\n\ndef tangle(a):\n" + "    if a: a -= 1\n" * 30,
    "app/auth/login.py": "def sign_in(user):\n    'Checks the password.'\n",
    "app/mail/sender.py": "def deliver():\n    'Retries a bounced newsletter.'\n    return SMTP_RELAY_HOST\n",
    "app/commands/reindex.py": "def handle(): ...\n",
    "app/commands/commit.py": "def push(): ...\n",
    "web/src/index.ts": "export function start() {}\n",
    "admin/src/index.ts": "export function start() {}\n",
    "web/pages/[id].tsx": "export {}\n",
    "web/app/(shop)/page.tsx": "",
    "web/@theme/page.tsx": "",
    "old notes/first plan.txt": "",
    "plan.txt": "",
    "cli/auth.go": "package cli\n\nfunc Create() {}\n\nvar e, g int\n",
    "cli/colours.go": "package cli\n",
    "tests/test_paging.py": "def test_last_page(): ...\n",
    "tests/test_commands.py": "def test_it():\n    call_command('reindex')\n",
    "README.md": "Shop\n",
    "docs/deep/README": "",
    "docs/README.md": "Docs\n",
    **{f"app/views/view{number}.py": "from app.payments.ledger import post_entry\n" for number in range(12)},
}


@pytest.fixture
async def graph(tree, graph_of):
    return await graph_of(tree.write(SHOP).root)


@pytest.fixture
def ask(graph):
    def ask(prompt, subfolder="", recent=(), notes=(), churn=None, **fields):
        configured, mentions = CodeSettings(**fields), read_mentions(prompt)
        critical = Critical(configured)
        risks = Risks(graph, configured, critical, notes, churn or {})
        return code_facts(locate(graph, mentions, subfolder, recent), mentions, risks, critical, configured.weights)

    return ask


@pytest.mark.parametrize(
    ("prompt", "path", "why"),
    [
        (f"look at {LEDGER}.", LEDGER, "named"),
        ("@payments/ledger.py is wrong", LEDGER, "named"),
        ("see Ledger.PY:12:4", LEDGER, "named"),
        ("fix app\\payments\\ledger.py", LEDGER, "named"),
        ("restyle web/pages/[id].tsx", "web/pages/[id].tsx", "named"),
        ("tests/test_paging.py::test_last_page fails", "tests/test_paging.py", "named"),
        ("see [app/paging.py](x) again", "app/paging.py", "named"),
        ("restyle web/app/(shop)/page.tsx", "web/app/(shop)/page.tsx", "named"),
        ("restyle @web/@theme/page.tsx", "web/@theme/page.tsx", "named"),
        ('shorten @"old notes/first plan.txt"', "old notes/first plan.txt", "named"),
        ("shorten /home/me/shop/old\\ notes/first\\ plan.txt please", "old notes/first plan.txt", "named"),
        ("why does `cat docs/README.md` fail?", "docs/README.md", "named"),
        ("修复paging.py的问题", "app/paging.py", "named"),
        ("/login app/paging.py", "app/paging.py", "named"),
        ("update the README", "README.md", "named"),
        ("Journal is slow", LEDGER, "symbol"),
        ("Fix the off-by-one in paginate()", "app/paging.py", "symbol"),
        ("fix the off-by-one in paginate", "app/paging.py", "symbol"),
        ("speed up the deliver function", "app/mail/sender.py", "symbol"),
        ("simplify the ledger module", LEDGER, "named"),
        ("why does Journal.close hang?", LEDGER, "symbol"),
        ("app.mail.sender is slow", "app/mail/sender.py", "symbol"),
        ("where is SMTP_RELAY_HOST read?", "app/mail/sender.py", "words"),
        ("bounced newsletters are never retried", "app/mail/sender.py", "words"),
        ("tidy up app/mail/", "app/mail/sender.py", "folder"),
        (
            'Traceback:\n  File "/srv/app/paging.py", line 2, in f\n  File "/srv/app/mail/sender.py", line 3, in g\nE',
            "app/mail/sender.py",
            "stack trace",
        ),
        (
            "TypeError\n    at start (/ci/web/src/index.ts:1:9)\n    at main (/ci/admin/src/index.ts:1:2)",
            "web/src/index.ts",
            "stack trace",
        ),
        pytest.param("log line\n" * 120_000 + "now mend app/paging.py", "app/paging.py", "named", id="after a paste"),
    ],
)
def test_the_file_is_found(ask, prompt, path, why):
    for text in (prompt, "\ufeff" + prompt.replace("\n", "\r\n")):
        assert (ask(text).files[0].path, ask(text).files[0].why) == (path, why)


@pytest.mark.parametrize(
    "prompt", ["thanks, commit it and push", "git checkout trunk and pull", "yes", "", "继续", "/login"]
)
def test_session_talk_is_about_no_file(ask, prompt):
    facts = ask(prompt)
    assert (facts.files, facts.risk, facts.critical) == ((), 0, False)


@pytest.mark.parametrize("prompt", ["fix @src/index.ts", "fix index.ts", "start() throws"])
@pytest.mark.parametrize("subfolder", ["web", "admin"])
def test_the_subfolder_settles_which_file_is_meant(ask, prompt, subfolder):
    assert ask(prompt, subfolder).files[0].path == f"{subfolder}/src/index.ts"


def test_a_prompt_that_names_nothing_is_about_the_files_just_touched(ask):
    facts = ask("now handle the empty case", recent=[LEDGER, "README.md"])
    assert (facts.files[0].path, facts.files[0].why, facts.critical) == (LEDGER, "recent", True)


def test_a_named_file_displaces_the_files_just_touched(ask):
    facts = ask("now fix the title in README.md", recent=[LEDGER])
    assert (facts.risk, facts.critical) == (0, False)


def test_the_reason_names_the_facts(ask):
    facts = ask("make post_entry() round down")
    assert facts.reason == f"touches {LEDGER}: 12 dependents, no tests, critical path payments"
    assert (facts.critical, facts.area) == (True, "app/payments")
    assert facts.risk > 0.7 > 0.1 > ask("make paginate() round down").risk


@pytest.mark.parametrize(
    "prompt",
    [
        "don't touch auth, just fix the README typo",
        "Fix the README without changing app/auth/login.py or billing.",
        "leave the payments code alone and fix the README",
        "Don’t modify sign_in() but fix the README",
        "fix the README (not auth related)",
        "leave auth, billing and payments alone; fix the README",
    ],
)
def test_what_is_to_be_left_alone_is_not_the_work(ask, prompt):
    facts = ask(prompt)
    assert (facts.files[0].path, facts.critical, facts.risk) == ("README.md", False, 0)


@pytest.mark.parametrize(
    "prompt",
    [
        "don't let refunds go negative",
        "keep refunds positive, and leave the README alone",
        "add a migration that drops a column",
        "tidy up app/auth/",
        "Create() leaks a handle",
    ],
)
def test_critical_work(ask, prompt):
    assert ask(prompt).critical


@pytest.mark.parametrize(
    "prompt",
    ["Create a logo", "use a map, e.g. a sorted one", "open http://localhost:3000/Create", "add logging in cli/"],
)
def test_a_critical_file_that_is_only_a_guess_does_not_make_the_work_critical(ask, prompt):
    assert not ask(prompt).critical
    assert not ask(prompt).reason.startswith("touches")


@pytest.mark.parametrize("path", ["ui/a_unittest.cc", "app/src/androidTest/A.kt", "Shop.UnitTests/Fakes.cs"])
def test_tests_are_known_by_each_languages_custom(path):
    assert is_test(path)


def test_complexity_is_that_of_the_function_named(ask):
    assert "30 branches in tangle" in ask("fix tangle()").reason
    assert ask("fix tangle()").risk > ask("fix paginate()").risk


def test_churn_and_notes_raise_risk(ask):
    assert "20 recent commits" in ask("fix paginate()", churn={"app/paging.py": 20}).reason
    for subject in ("**/app/paging.py", "paginate"):
        noted = ask("fix paginate()", notes=[Note(subject, "fragile", "CLAUDE.md")])
        assert noted.critical
        assert noted.reason.endswith('CLAUDE.md says "fragile"')


def test_the_users_own_paths_terms_and_weights(ask):
    assert ask("fix deliver()", critical_paths=("mail/",)).reason.endswith("critical path mail/")
    assert ask("speed up Net-Settlements", critical_terms=("net settlement",)).critical
    assert ask("tweak the query planner", hard_terms=("Query Planner",)).hard_term == "Query Planner"
    assert ask("修改调度器", hard_terms=("调度器",)).hard_term == "调度器"
    assert not ask("the author field", hard_terms=("auth",)).hard_term
    assert not ask("fix post_entry()", ordinary_paths=("app/payments",)).critical
    unweighted = Weights(dependents=0, untested=0, critical_path=0)
    assert ask("fix post_entry()", weights=unweighted).risk == 0


def test_tests_are_found_by_their_name_and_by_what_they_run(graph):
    assert list(find_tests(graph, "app/paging.py")) == ["tests/test_paging.py"]
    assert list(find_tests(graph, "app/commands/reindex.py")) == ["tests/test_commands.py"]


async def test_dependents_are_scaled_to_the_repository(ask, tree, graph_of):
    larger = await graph_of(tree.write({f"more/m{number}.py": "" for number in range(400)}).root)
    risk = Risks(larger, CodeSettings(), Critical(CodeSettings()), [], {}).of(LEDGER)
    assert 0 < risk.value < ask(LEDGER).risk


def test_any_text_gives_facts_about_files_that_exist(ask):
    pieces = st.sampled_from([*SHOP, *"@/.:`()\n\\ ", "../", "don't touch ", 'File "', "  at ", "paginate", "\0"])

    @settings(max_examples=100)
    @given(st.lists(pieces | st.text(max_size=3), max_size=12).map("".join))
    def check(prompt):
        facts = ask(prompt)
        assert 0 <= facts.risk <= 1
        assert {file.path for file in facts.files} <= SHOP.keys()

    check()
