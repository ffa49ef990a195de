"""Photograph the dashboard on a made-up history.

python -m scripts.screenshots             # writes docs/dashboard.png
python -m scripts.screenshots --all DIR   # every page: light, dark and at phone width, empty and full
"""

import argparse
import time
from datetime import UTC, datetime
from pathlib import Path

from tests.support.browser import chromium, failing_kind, sign_in, store
from tests.support.history import REPOSITORIES, made_up
from tests.support.machine import Machine, scratch_machine
from tests.support.mod import Client

PROJECT = Path(__file__).parent.parent
LISTS = ("", "turns", "sessions", "misroutes", "tune", "repositories")
LOOKS = {"light": ("light", 1280), "dark": ("dark", 1280), "phone": ("light", 390)}
LABEL = """status => {
  const label = Object.assign(document.createElement("b"), { className: "warn", textContent: "Made-up data" });
  label.style.marginLeft = "auto";
  status.replaceWith(label);
}"""


def furnish(machine: Machine) -> None:
    store(machine.home, [*made_up(900, days=29, prompts=True), *failing_kind(REPOSITORIES[0], others=0, days=25)])
    machine.post("/ledger/flush")
    limits = [
        {"kind": kind, "percentUsed": used, "resetsAt": datetime.fromtimestamp(time.time() + left, UTC).isoformat()}
        for kind, used, left in (("five_hour", 34, 2 * 3600), ("seven_day", 47, 4.2 * 86400))
    ]
    machine.commit({f"app/{path.name}": path.read_text() for path in PROJECT.glob("routerd/ledger/*.py")})
    Client(machine).turn("fix the typo in the heading", totals={"rateLimits": limits})
    machine.post("/ledger/flush")


def settled(page) -> None:
    page.wait_for_selector("main:not([data-pending=yes])", timeout=120_000)


def photograph_all(context, machine: Machine, folder: Path, state: str) -> None:
    page = sign_in(context, machine)
    origin = page.url

    def shoot(name: str) -> None:
        settled(page)
        for look, (scheme, width) in LOOKS.items():
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 600})
            page.screenshot(path=folder / f"{state}-{name}-{look}.png", full_page=True)

    for name in LISTS:
        page.goto(origin + name)
        shoot(name or "overview")
    page.fill("#prompt", "costs.py sometimes counts a request twice. Find out why")
    page.click("text=Explain")
    shoot("tried")
    if state == "full":
        page.goto(origin + "turns?misroute=switch+did+not+pay")
        page.click("#turns .wide a")
        shoot("turn")
        page.click("text=its session")
        shoot("session")
    machine.run("routerctl", "dashboard", "--out", folder / f"{state}.html")
    for name, address in (("report", (folder / f"{state}.html").as_uri()), ("sign-in", origin)):
        context.clear_cookies()
        page.goto(address)
        shoot(name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--all", type=Path, metavar="DIR")
    folder = parser.parse_args().all
    with scratch_machine() as machine, chromium() as browser:
        machine.run("routerd", "start")
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            photograph_all(browser.new_context(), machine, folder.absolute(), "empty")
            furnish(machine)
            photograph_all(browser.new_context(), machine, folder.absolute(), "full")
            return
        furnish(machine)
        page = sign_in(browser.new_context(viewport={"width": 1280, "height": 900}, device_scale_factor=1.5), machine)
        page.goto(page.url + "?days=30")
        page.locator("#status").evaluate(LABEL)
        box = page.locator("#quota").bounding_box()
        clip = {"x": 0, "y": 0, "width": 1280, "height": box["y"] + box["height"] + 13}
        page.screenshot(path=PROJECT / "docs" / "dashboard.png", full_page=True, clip=clip)


if __name__ == "__main__":
    main()
