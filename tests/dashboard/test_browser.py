import re
import time
import tomllib
from urllib.parse import urlsplit

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from routerd.routing.facts import CodeFacts, LocatedFile, Prompt
from tests.support.browser import sign_in, store
from tests.support.history import PROMPTS, REPOSITORIES
from tests.support.mod import Client
from tests.support.transcripts import Script
from tests.support.users import router, turn_records

MARKUP = '"><img src=x onerror=alert(1)>&lt;`<marquee>`{{7*7}}'
LISTS = ("", "turns", "sessions", "misroutes", "tune", "repositories")

expect.set_options(timeout=30_000)


@pytest.fixture
def page(context, site):
    return sign_in(context, site)


def go(page, address):
    page.goto(re.sub(r"(:\d+/).*", r"\1", page.url) + address)
    page.wait_for_selector("main:not([data-pending=yes])")


def figure(page, name):
    return page.locator(f".figures div:has(dt:text-is('{name}')) dd")


def test_the_command_signs_a_browser_in_once_under_both_names(context, site):
    origin, page = site.post("/status")["dashboard"], context.new_page()
    assert page.goto(origin).status == 401
    expect(page.locator("main")).to_contain_text("routerctl dashboard")

    (opener := site.root / "opener").write_text(f'#!/bin/sh\necho "$@" > {site.root}/opened\n')
    opener.chmod(0o700)
    said = site.run("routerctl", "dashboard", env={"BROWSER": str(opener)}).stdout
    opened = (site.root / "opened").read_text().strip()
    link = re.search(r'href="(.*?)"', (site.root / opened.removeprefix("file://")).read_text())[1]
    page.goto(opened)
    page.wait_for_url(f"{origin}/")
    expect(page.locator("h1")).to_contain_text("Routing")
    assert link.partition("token=")[2] not in opened + said + site.home.log.read_text()

    assert page.goto(origin.replace("localhost", "127.0.0.1")).status == 200
    assert page.evaluate("document.cookie") == ""
    for cookie in context.cookies():
        assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
        assert cookie["expires"] == pytest.approx(time.time() + 30 * 86400, abs=600)
    context.clear_cookies()
    assert page.goto(link).status == 401


def test_filters_give_the_figures_of_stats_and_follow_the_reader(page, site):
    def shows(**scope):
        stats = site.post("/ledger/stats", scope)
        expect(figure(page, "Turns")).to_have_text(re.compile(rf"^{stats['turns']}(and|$)"))
        expect(figure(page, "Spent")).to_contain_text(f"${stats['cost_usd']:.2f}")
        return stats["turns"]

    everything = shows()
    page.get_by_role("link", name="30 d").click()
    month = shows(days=30)
    page.get_by_label("Repository").select_option(REPOSITORIES[0])
    assert everything > month > shows(days=30, repository=REPOSITORIES[0]) > 0

    page.get_by_role("link", name="Turns", exact=True).click()
    page.get_by_role("searchbox").fill("RUN tests")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("q=RUN"))
    assert "days=30" in page.url
    expect(page.locator("footer")).to_be_visible()
    assert set(page.locator("td.wide a").all_text_contents()) == {"run the tests"}
    assert set(page.locator("td.short").all_text_contents()) == {"shop"}


def test_feedback_by_keyboard_reaches_the_ledger(page, site):
    go(page, "turn?id=bugfix-30")
    for verdict in ("bad", "good"):
        page.get_by_role("button", name=verdict).press("Enter")
        expect(page.locator("#outcome h2")).to_contain_text(f"Outcome: {verdict}")
        assert site.post("/ledger/feedback", {"id": "bugfix-30"})["outcome"] == verdict


def test_arrow_keys_step_through_a_filter(page):
    go(page, "turns")
    page.get_by_label("Outcome").focus()
    for outcome in ("good", "bad"):
        page.keyboard.press("ArrowDown")
        page.wait_for_url(re.compile(f"outcome={outcome}"))
        expect(page.get_by_label("Outcome")).to_be_focused()
        expect(page.locator("#turns .dot").first).to_have_text(outcome)


def test_a_proposal_is_applied_undone_dismissed_and_restored(page, site):
    before = site.home.config.read_text()
    go(page, "tune")
    proposal = page.locator(".proposal", has_text="Send perf work")
    expect(proposal.locator(".diff")).to_contain_text('+kind = "perf"')
    proposal.get_by_role("button", name="Apply").click()
    expect(page.locator("#decided")).to_contain_text("applied")
    assert tomllib.loads(site.home.config.read_text())["routing"]["matrix"][0]["kind"] == "perf"

    page.get_by_role("button", name="Undo").click()
    proposal.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#decided")).to_contain_text("dismissed")
    expect(proposal).to_have_count(0)
    page.get_by_role("button", name="Restore").click()
    expect(proposal).to_have_count(1)
    assert site.home.config.read_text() == before


def test_the_dial_is_set_and_undone(page, site):
    go(page, "tune")
    page.get_by_role("button", name="Use quality").click()
    expect(page.locator("#dial .chosen")).to_contain_text("quality")
    assert 'dial = "quality"' in site.home.config.read_text()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#dial .chosen")).to_contain_text("balanced")


def test_a_new_turn_appears_without_disturbing_the_reader(page, site):
    turns = site.post("/ledger/stats")["turns"]
    page.get_by_text("As a table").press("Enter")
    Client(site).turn("commit this")
    expect(figure(page, "Turns")).to_have_text(re.compile(rf"^{turns + 1}\D"))
    expect(page.locator("#days details")).to_have_attribute("open", "")
    expect(page.get_by_text("As a table")).to_be_focused()
    page.locator("#days .mark").last.hover()
    expect(page.locator("#tip")).to_contain_text("haiku")


def test_the_focus_stays_on_its_turn_when_a_new_one_pushes_it_down(page, site):
    go(page, "turns")
    newest = page.locator("td.wide a").first
    newest.focus()
    address = newest.get_attribute("href")
    Client(site).turn("commit this")
    expect(newest).not_to_have_attribute("href", address)
    expect(page.locator(":focus")).to_have_attribute("href", address)


def test_an_open_page_outlives_the_daemon(context, machine):
    machine.run("routerd", "start")
    page = sign_in(context, machine)
    machine.configure(f"[dashboard]\nport = {urlsplit(page.url).port}")
    machine.run("routerd", "stop")
    expect(page.get_by_role("status")).to_have_text("Daemon stopped")
    machine.run("routerd", "start")
    Client(machine).turn("commit this")
    expect(figure(page, "Turns")).to_have_text("1")
    expect(page.get_by_role("status")).to_have_text("Live")


def test_a_live_session_is_pinned_and_released(page, site):
    (client := Client(site)).turn("commit this")
    site.post("/ledger/flush")
    go(page, f"session?id={client.session}")
    page.get_by_label("Route to pin").select_option("sonnet/high")
    page.get_by_role("button", name="Pin").click()
    expect(page.locator("#heading")).to_contain_text("Pinned to sonnet/high by the dashboard")
    route = client.turn("commit this")
    assert ("sonnet" in route["model"], route["effort"]) == (True, "high")

    page.get_by_role("button", name="Release").click()
    expect(page.get_by_role("button", name="Pin")).to_be_visible()
    assert "automatic" in client.ask("command", args="", cwd=client.cwd)["text"]


def test_a_prompt_is_tried_against_a_repository(page, site):
    site.commit({"billing.py": "def charge():\n    pass\n"})
    turns = site.post("/ledger/stats")["turns"]
    go(page, "repositories")
    page.get_by_label("Try a prompt").fill("fix the typo in billing.py")
    page.get_by_label("In repository").select_option(str(site.project))
    page.get_by_role("button", name="Explain").click()
    expect(page.locator("#assessment")).to_contain_text("billing.py")
    expect(page.locator("#decision .chosen")).to_have_count(1)
    assert site.post("/ledger/stats")["turns"] == turns


@pytest.mark.parametrize("with_prompts", [False, True])
def test_the_report_needs_no_network(context, site, with_prompts):
    site.run("routerctl", "dashboard", "--out", "report.html", "--days", "30", *["--prompts"] * with_prompts)
    file, asked = site.project / "report.html", []
    context.set_offline(True)
    context.on("request", lambda request: asked.append(request.url))
    (page := context.new_page()).goto(file.as_uri())
    expect(figure(page, "Turns")).to_contain_text(f"{site.post('/ledger/stats', {'days': 30})['turns']}and")
    expect(page.locator("main")).to_have_css("display", "grid")
    expect(page.locator("#dial")).to_contain_text("economy")
    expect(page.locator("script, form, a:not(.skip)")).to_have_count(0)
    assert asked == [file.as_uri()]
    assert any(prompt in file.read_text() for prompt in PROMPTS) == with_prompts
    assert "/home/me" not in file.read_text()


def test_markup_stays_text_and_every_page_fits_a_phone(page, site):
    (folder := site.root / MARKUP).mkdir()
    facts = CodeFacts((LocatedFile(MARKUP, MARKUP),), area=MARKUP, reason=MARKUP)
    decision = replace(router().preview(Prompt("commit this"), facts=facts), reasons=(MARKUP,))
    text = f"{MARKUP}</pre></title></textarea> {'long' * 200}"
    store(site.home, turn_records(MARKUP, time.time(), str(folder), decision, "bad", size=10**5, prompt=text))
    Script(at=time.time() - 60).ask("hello").answer("a-model-with-a-very-long-name-480b").save(site.claude_folder)
    site.run("routerctl", "import")
    site.run("routerctl", "dashboard", "--out", "marked.html", "--prompts")
    page.set_viewport_size({"width": 360, "height": 700})

    def is_sound(shown=MARKUP):
        expect(page.locator("img, marquee")).to_have_count(0)
        assert shown in page.locator("body").text_content()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, page.url

    for address in LISTS:
        go(page, address)
        is_sound()
    page.get_by_label("Try a prompt").fill(text)
    page.get_by_role("button", name="Explain").click()
    expect(page.locator("#decision")).to_be_visible()
    is_sound(text)
    go(page, "turns")
    assert page.locator("td.wide").first.bounding_box()["width"] > 80
    page.get_by_role("searchbox").fill(MARKUP)
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("q="))
    for link, heading in (("td.wide a", "Turn on"), ("text=its session", "Session in")):
        page.click(link)
        expect(page.locator("h1")).to_contain_text(heading)
        is_sound()
    page.goto((site.project / "marked.html").as_uri())
    is_sound()
