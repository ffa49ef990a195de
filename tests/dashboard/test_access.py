import socket
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from routerd.dashboard import access
from routerd.dashboard.access import Access
from routerd.dashboard.app import ACTIONS, PAGES
from routerd.home import Home
from tests.support.browser import Visitor

BAD = {"id": "bugfix-40", "verdict": "bad"}
DIAL = {"action": "dial", "id": "economy"}


def has_ipv6_loopback():
    return any(each.address == "::1" for addresses in psutil.net_if_addrs().values() for each in addresses)


@pytest.mark.parametrize("cookie", ["", "{name}=9999999999.0", "other={value}"])
def test_without_the_cookie_every_address_only_says_how_to_sign_in(visitor, cookie):
    name, _, value = visitor.cookie.partition("=")
    visitor.cookie = cookie.format(name=name, value=value)
    answers = [visitor.get(path) for path in (*PAGES, "/repositories", "/nothing")]
    answers += [visitor.post(path, BAD) for path in (*ACTIONS, "/repositories")]
    [(status, text)] = {(answer.status, answer.text) for answer in answers}
    assert status == 401
    assert "routerctl dashboard" in text
    assert "$" not in text


@pytest.mark.parametrize(
    "headers",
    [
        {"Cookie": ""},
        {"Host": "example.invalid", "Origin": "http://example.invalid"},
        {"Host": "localhost.example.invalid", "Origin": "http://localhost.example.invalid"},
        {"Origin": "http://example.invalid"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
    ],
)
def test_a_stranger_gets_no_data_and_changes_nothing(visitor, site, headers):
    before = site.home.config.read_text()
    answers = (
        visitor.get("/", **headers),
        visitor.post("/feedback", BAD, **headers),
        visitor.post("/tune", DIAL, **headers),
    )
    for answer in answers:
        assert answer.status in (401, 403)
        assert "shop" not in answer.text
    assert site.post("/ledger/feedback", {"id": BAD["id"]})["outcome"] == "good"
    assert site.home.config.read_text() == before


def test_only_a_form_posted_from_the_page_changes_anything(visitor, site):
    assert visitor.post("/feedback", BAD, Origin="").status == 403
    assert visitor.post("/feedback", BAD, **{"Content-Type": "text/plain"}).status == 415
    assert visitor.get("/feedback?id=bugfix-40&verdict=bad").status == 404
    assert site.post("/ledger/feedback", {"id": BAD["id"]})["outcome"] == "good"


def test_the_port_is_loopback_and_serves_none_of_the_sockets_routes(visitor, site):
    listening = psutil.Process(site.post("/status")["pid"]).net_connections()
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    for route in ("/mod", "/status", "/dashboard/link", "/ledger/purge", "/tune/apply"):
        assert visitor.post(route, {}).status == 404
    policy = visitor.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_a_plain_client_signs_in_once_under_both_names(site):
    link = site.run("routerctl", "dashboard", "--print-url").stdout.strip()
    origin = site.json("routerd", "status")["dashboard"]
    first, second = (build_opener(ProxyHandler({}), HTTPCookieProcessor()) for _ in range(2))
    for address in (link, origin, origin.replace("localhost", "127.0.0.1")):
        with first.open(address) as answer:
            assert b"Routing saved" in answer.read()
    with pytest.raises(HTTPError, match="401") as refusal:
        second.open(link)
    refusal.value.close()


def test_a_cookie_outlives_the_daemon_but_not_signing_out(machine):
    link = machine.run("routerctl", "dashboard", "--print-url").stdout.strip()
    assert link.startswith(machine.json("routerd", "status")["dashboard"] + "/sign-in?token=")
    cookie = Visitor(machine).sign_in().cookie
    machine.run("routerd", "restart")
    visitor = Visitor(machine)
    assert visitor.get("/", Cookie=cookie).status == 200
    machine.run("routerctl", "dashboard", "--sign-out")
    assert visitor.get("/", Cookie=cookie).status == 401
    assert visitor.get(link[link.index("/sign-in") :]).status == 401


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_INET6][: 1 + has_ipv6_loopback()])
def test_a_taken_port_leaves_routing_and_the_dashboard_working(machine, family):
    with socket.create_server(("127.0.0.1" if family == socket.AF_INET else "::1", 0), family=family) as taken:
        machine.configure(f"[dashboard]\nport = {(port := taken.getsockname()[1])}")
        assert machine.json("routerctl", "explain", "commit this")["route"]
        assert not machine.json("routerd", "status")["dashboard"].endswith(f":{port}")
        assert "No turns yet" in Visitor(machine).sign_in().get("/").text


def test_links_and_cookies_expire_and_belong_to_one_home(tmp_path, monkeypatch):
    mine, other = Access(Home(tmp_path / "mine")), Access(Home(tmp_path / "other"))
    link, cookie = mine.link("http://localhost"), mine.cookie()
    assert Path(link.file).stat().st_mode & 0o777 == 0o600
    assert mine.cookie_name != other.cookie_name
    assert (mine.admits(cookie), other.admits(cookie), other.admits(other.cookie())) == (True, False, True)

    later = time.time() + access.COOKIE_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert not mine.admits(cookie)
    assert not mine.redeem(link.url.partition("=")[2])


@given(text=st.text(st.characters()))
def test_no_other_text_is_a_link_or_a_cookie(site, text):
    guard = Access(site.home)
    assert not guard.redeem(text)
    assert not guard.admits(text + guard.cookie()[1:-1])
