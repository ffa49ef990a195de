// Every page works without this. It keeps a page up to date, applies filters as they change, and speeds up tooltips.

const POLL_MS = 2000;
const PENDING_MS = 250;

const main = document.querySelector("main");
const status = document.querySelector("#status");
const drawn = new Map([...main.children].map((section) => [section.id, section.outerHTML]));
let timer;

async function poll() {
  clearTimeout(timer);
  if (!document.hidden) await refresh().catch(() => show("off", "Daemon stopped"));
  clearTimeout(timer);
  timer = setTimeout(poll, main.dataset.pending ? PENDING_MS : POLL_MS);
}

async function refresh() {
  const headers = main.dataset.pending ? {} : { "If-None-Match": main.dataset.stamp };
  const response = await fetch(location.href, { headers });
  if (response.status === 401) return location.reload();
  if (!response.ok && response.status !== 304) return show("off", "Not updating");
  show("on", "Live");
  if (response.ok) update(new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main"));
}

function show(state, words) {
  status.className = state;
  if (status.textContent !== words) status.textContent = words;
}

// Only sections that changed are replaced, and none in which the user is typing, choosing or selecting text.
function update(fresh) {
  const sections = [...fresh.children];
  let whole = true;
  let before = null;
  for (const old of [...main.children]) if (!sections.some(({ id }) => id === old.id)) old.remove();
  for (const section of sections) {
    const old = document.getElementById(section.id);
    const html = section.outerHTML;
    const changed = !old || drawn.get(section.id) !== html;
    if (changed && !(old && inUse(old))) {
      drawn.set(section.id, html);
      if (old) replace(old, section);
      else if (before) before.after(section);
      else main.prepend(section);
    } else if (changed) whole = false;
    before = document.getElementById(section.id);
  }
  main.dataset.stamp = whole ? fresh.dataset.stamp : "";
  main.dataset.pending = fresh.dataset.pending;
}

function inUse(section) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && section.contains(selection.anchorNode);
  return selected || section.querySelector(":is(input, select, textarea):focus");
}

function replace(old, section) {
  const pairs = (selector) => {
    const fresh = section.querySelectorAll(selector);
    return [...old.querySelectorAll(selector)].map((each, index) => [each, fresh[index]]).filter(([, now]) => now);
  };
  const scrolled = pairs(".scroll").map(([was, now]) => [was.scrollLeft, now]);
  // A link is known by its address, since new rows push it down.
  const active = old.contains(document.activeElement) ? document.activeElement : null;
  const focused = active?.href
    ? [...section.querySelectorAll("a")].find(({ href }) => href === active.href)
    : pairs("button, summary").find(([was]) => was === active)?.[1];
  for (const [was, now] of pairs("details")) now.open = was.open;
  old.replaceWith(section);
  for (const [left, now] of scrolled) now.scrollLeft = left;
  focused?.focus({ preventScroll: true });
}

const tip = Object.assign(document.createElement("div"), { id: "tip", hidden: true });
document.body.append(tip);

function point({ target, clientX, clientY }) {
  const mark = target.closest(".mark");
  tip.hidden = !mark;
  if (!mark) return;
  const title = mark.querySelector("title");
  if (title) mark.setAttribute("aria-label", title.textContent);
  title?.remove(); // or the browser shows it again a second later
  tip.textContent = mark.getAttribute("aria-label");
  const left = clientX + 14 + tip.offsetWidth < innerWidth ? clientX + 14 : clientX - 14 - tip.offsetWidth;
  tip.style.left = `${Math.max(left, 4)}px`;
  tip.style.top = `${Math.min(clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
}
document.addEventListener("pointermove", point);
document.addEventListener("pointerdown", point); // a finger does not hover
document.addEventListener("scroll", () => (tip.hidden = true));

document.addEventListener("change", ({ target }) => {
  if (!target.matches("form[method=get] select")) return;
  // An arrow key changes a closed list at once. The fragment gives it the focus back, for the next arrow.
  target.form.action = `${new URL(target.form.action).pathname}#${target.id}`;
  target.form.submit();
});

if (main.dataset.stamp) {
  show("on", "Live");
  timer = setTimeout(poll, main.dataset.pending ? PENDING_MS : POLL_MS);
  document.addEventListener("visibilitychange", poll);
}
