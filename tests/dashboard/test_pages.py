import html
import os
import re
import time
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlencode

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from routerd import figures
from routerd.dashboard import drawing
from routerd.dashboard.slow import Slow
from routerd.routing.facts import Prompt
from routerd.routing.usage import Usage
from routerd.tuning.findings import dial_edit
from tests.support.browser import Visitor, store
from tests.support.machine import until
from tests.support.mod import Client
from tests.support.transcripts import SONNET, Script
from tests.support.users import router, turn_records

LISTS = ("/", "/turns", "/sessions", "/misroutes", "/tune", "/repositories")


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def turn_ids(page):
    return re.findall(r'href="/turn\?id=([^"]+)', page)


def test_an_empty_page_says_what_to_do_and_an_import_fills_it(machine):
    machine.run("routerd", "start")
    visitor = Visitor(machine).sign_in()
    for address in LISTS:
        assert re.search("routerctl (install|graph)", visitor.settled(address))

    script = Script(at=time.time() - 3 * 86400).ask("Größe der Warteschlange, password=hunter2hunter2").answer()
    script.ask("commit this").answer(SONNET).ask("and again").answer("a-model-with-no-price")
    script.save(machine.claude_folder)
    machine.run("routerctl", "import")
    assert re.search("Nothing saved yet.*1 request to models with no price", words(visitor.settled("/")))
    assert "Your last 3 turns" in visitor.settled("/tune")
    assert "No turns in this period" in visitor.settled("/?days=1")
    assert re.search("switched.*no price", words(visitor.settled("/session?id=session")))

    [found] = turn_ids(visitor.settled("/turns?" + urlencode({"q": "GRÖSSE warteschlange"})))
    for address in (f"/turn?id={found}", "/turns", "/sessions"):
        assert "Größe der Warteschlange" in (page := visitor.settled(address))
        assert "hunter2" not in page


def test_pages_of_turns_and_sessions_hold_each_one_once(visitor, site):
    stats = site.post("/ledger/stats")
    turns = [id for page in range(1, 7) for id in turn_ids(visitor.get(f"/turns?page={page}").text)]
    assert len(turns) == len(set(turns)) == stats["turns"] + stats["subagents"]
    lists = [visitor.get(f"/sessions?page={page}").text.partition('id="sessions"')[2] for page in range(1, 7)]
    assert (
        sum(int(n) for page in lists for n in re.findall(r'</svg></td>\s*<td class="n">(\d+)', page)) == stats["turns"]
    )


def test_misroutes_agree_with_stats_and_lead_to_their_turns(visitor, site):
    counts, page = site.post("/ledger/stats")["misroutes"], words(visitor.settled("/misroutes"))
    assert counts
    for cause, count in counts.items():
        assert f"{cause.capitalize()} {count} turn" in page
        assert len(turn_ids(visitor.get("/turns?" + urlencode({"misroute": cause})).text)) == count


def test_a_search_takes_wildcards_as_text_and_finds_an_id(visitor):
    assert not turn_ids(visitor.settled("/turns?q=%25")) + turn_ids(visitor.settled("/turns?q=r_n"))
    assert turn_ids(visitor.settled("/turns?q=perf-19")) == ["perf-19"]


@pytest.mark.parametrize("id", ["loss", "tiny-loss"])
def test_a_loss_is_called_a_loss_however_small(visitor, site, id):
    records = turn_records(id, time.time(), f"/home/me/{id}", router().preview(Prompt("commit this")), "bad")
    if id == "tiny-loss":
        records[1:3] = [replace(records[1], usage=Usage(input=100))]
    store(site.home, records)
    assert re.search(r"Routing lost <?\$", words(visitor.settled(f"/?repository=/home/me/{id}")))
    for page in ("turn", "session"):
        assert re.search(r"Lost <?\$", words(visitor.settled(f"/{page}?id={id}")))
        assert '<span class="bad">−' in visitor.settled(f"/{page}s?repository=/home/me/{id}")


@pytest.mark.parametrize("amount", [0, 0.0028, 0.0999, 0.1, 35.634, 215.56, 12345.678])
def test_dollars_are_written_as_stats_writes_them(amount):
    assert drawing.dollars(amount) == figures.dollars(amount)


@pytest.mark.parametrize("text", ["design a multi-region database with no downtime", "#!haiku/low design a cache"])
@pytest.mark.parametrize("in_repository", [True, False])
def test_a_tried_prompt_gets_the_route_of_explain(visitor, site, text, in_repository):
    site.settings.write_text('{"model": "sonnet"}')
    route = site.json("routerctl", "explain", text)["route"]
    page = visitor.post("/repositories", {"prompt": text, "root": site.project if in_repository else ""}).text
    assert f"Why {route['model']}/{route['effort']}" in words(page)
    assert "Not indexed" not in page


def test_the_first_look_at_an_index_has_its_riskiest_files(visitor, site):
    site.git("init", "-q", root := site.root / "fresh")
    (root / "billing.py").write_text("def charge(x):\n    if x:\n        pass\n")
    assert visitor.post("/index", {"root": root}).status == 303
    assert "billing.py" in visitor.settled("/repositories")


def test_a_report_is_private_and_can_go_to_a_pipe(site):
    site.run("routerctl", "dashboard", "--out", "new/report.html", "--days", "1")
    assert (site.project / "new/report.html").stat().st_mode & 0o777 == 0o600
    assert site.run("routerctl", "dashboard", "--out", "/dev/fd/1", "--days", "1").stdout.rstrip().endswith("</html>")


def test_quota_shows_when_it_will_run_out(visitor, site):
    resets = datetime.fromtimestamp(time.time() + 3 * 3600, UTC).isoformat()
    limits = [{"kind": "five_hour", "percentUsed": 80, "resetsAt": resets}]
    Client(site).turn("commit this", totals={"rateLimits": limits})
    assert "80% of five hours At this pace it runs out in 30 min" in words(visitor.get("/").text)


def test_undo_says_so_when_it_leaves_a_later_edit_alone(visitor, site):
    assert visitor.post("/tune", {"action": "dial", "id": "economy"}).status == 303
    site.configure('[routing]\ndial = "quality"')
    assert "has been changed since" in visitor.post("/tune", {"action": "undo", "id": dial_edit("economy").id}).text
    assert "quality" in site.home.config.read_text()


def test_a_broken_configuration_is_shown_and_left_alone(visitor, site):
    site.configure("[routing]\ndail = 1")
    try:
        assert "Did you mean dial" in words(visitor.get("/").text)
        assert visitor.post("/tune", {"action": "dial", "id": "economy"}).status == 400
    finally:
        site.configure()


@pytest.mark.parametrize(
    ("address", "form", "status", "says"),
    [
        ("/?days=-1", None, 400, "whole number"),
        (f"/turns?page={'9' * 5000}", None, 400, "whole number"),
        (f"/turns?q={'x' * 201}", None, 400, "at most 200"),
        ("/turn?id=none", None, 404, "no such turn"),
        ("/session", None, 404, "no such session"),
        ("/feedback", {"verdict": "bad"}, 400, "needs a turn"),
        ("/pin", {"id": "none", "route": "opus"}, 400, "no longer live"),
        ("/tune", {"action": "apply", "id": "none"}, 400, "not among the proposals"),
        ("/tune", {"action": "dial", "id": "loud"}, 400, "set the dial"),
        ("/index", {"root": "/" + "x" * 5000}, 400, "not a folder"),
        ("/repositories", {"prompt": " "}, 400, "prompt is empty"),
        ("/repositories", {"prompt": "x" * 2**20}, 413, "over 1 MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_explained(visitor, address, form, status, says):
    answer = visitor.post(address, form) if form else visitor.get(address)
    assert (answer.status, says in words(answer.text)) == (status, True)


@settings(max_examples=40)
@given(
    path=st.sampled_from(("/", "/turns", "/turn", "/sessions", "/misroutes", "/repositories")),
    query=st.dictionaries(
        st.sampled_from(("days", "page", "q", "id", "repository", "kind", "path", "self")),
        st.binary(max_size=6) | st.text(max_size=6) | st.integers(0, 40_000),
    ),
)
def test_no_address_breaks_a_page(site, path, query):
    assert Visitor(site).sign_in().get(f"{path}?{urlencode(query)}").status in (200, 400, 404)


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--days", "7"], "Add --out"),
        (["--out", "a.html", "--print-url"], "only one"),
        (["--out", "/dev/null/a.html"], "could not be written"),
    ],
)
def test_the_command_explains_a_mistake(site, flags, says):
    done = site.run("routerctl", "dashboard", *flags, check=False)
    assert (bool(done.returncode), says in done.stderr) == (True, True)


@given(st.floats(0, 1e9).map(lambda most: round(most, 8)))
def test_an_axis_holds_its_largest_value_in_a_few_steps(most):
    marks = drawing.ticks(most)
    assert marks[0] == 0 < marks[-1] >= most * (1 - 1e-9)
    assert 2 <= len(marks) <= 6


def test_a_model_keeps_its_colour_under_every_name():
    assert {drawing.family(name) for name in ("opus", "opus/low", "claude-opus-4-1/high", "opus[1m]")} == {"opus"}
    assert drawing.family("qwen/low") == drawing.family("qwen") not in drawing.FAMILIES
    assert drawing.label("claude-sonnet-4-5-20250929/high") == "sonnet-4-5/high"


def test_slow_work_rests_after_a_long_job_and_says_that_its_result_is_old(monkeypatch):
    monkeypatch.setattr("routerd.dashboard.slow.REST", 1e9)
    with closing(Slow(kept=2)) as slow:
        total = slow.start("sum", 1, partial(sum, range(10**6))).future.result(30)
        job = slow.start("sum", 2, int)
        assert (job.outdated, job.future.result()) == (True, total)


def test_slow_work_keeps_its_last_result_reports_failure_and_survives_a_dead_child():
    with closing(Slow(kept=2)) as slow:
        child = slow.start("pid", 1, os.getpid).future.result(30)
        assert child != os.getpid()
        assert slow.start("pid", 1, int).future.result() == child
        assert until(lambda: slow.start("pid", 2, int).earlier) == child
        assert "ValueError" in str(slow.start("wrong", 1, partial(int, "x")).future.exception(30))
        assert "routerd restart" in str(slow.start("dies", 1, partial(os._exit, 1)).future.exception(30))
        child = slow.start("pid", 2, os.getpid).future.result(30)
    until(lambda: not psutil.pid_exists(child))


def test_a_task_notification_is_listed_by_its_summary():
    opening = "<task-notification>\n<task-id>a47d</task-id>\n"
    assert drawing.headline(f"{opening}<summary>Build &amp; test finished</summary>") == "Build & test finished"
    assert drawing.headline(opening) == "A background task reported"
    assert drawing.headline("explain <summary>this</summary>") == "explain <summary>this</summary>"
