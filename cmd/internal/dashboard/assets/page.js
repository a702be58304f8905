// What pages do beyond plain HTML. All of them but the live tail work without it.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// A one-time link is used only once a browser really shows it.
for (const form of all("form[data-submit]")) {
  const submit = () => {
    form.querySelector("button").disabled = true;
    form.submit();
  };
  if (document.prerendering) document.addEventListener("prerenderingchange", submit);
  else submit();
}

// A page that answers a form takes its own address, so a reload neither repeats the form nor shows a secret again.
const address = new URL(location);
address.searchParams.delete("done");
address.pathname = document.querySelector("[data-address]")?.dataset.address ?? address.pathname;
history.replaceState(null, "", address);

const refused = document.querySelector("[aria-invalid]");
if (refused) {
  refused.after(document.getElementById("problem"));
  refused.focus();
}

// On a phone the navigation scrolls sideways.
const current = document.querySelector(".side [aria-current]");
if (current) current.parentElement.scrollLeft = current.offsetLeft - (innerWidth - current.offsetWidth) / 2;

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const source = target.closest(".copyable")?.querySelector("code") ?? target.closest("section").querySelector("pre");
  try {
    await navigator.clipboard.writeText(source.textContent);
    target.textContent = "Copied";
  } catch { // plain HTTP, or a frame without allow="clipboard-write"
    getSelection().selectAllChildren(source);
    target.textContent = "Selected";
  }
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

document.addEventListener("input", ({ target }) => {
  target.form?.querySelector("[data-until-edited]")?.remove();
  // Picking a type means "not all", unless it is one that "all" leaves out.
  if (target.name === "enabled_events" && target.checked && !/^(\*$|webhook_)/.test(target.value) || target.name === "other_events") {
    target.form.querySelector('[value="*"]').checked = false;
  }
});

document.addEventListener("mouseover", ({ target }) => {
  if (target.matches("time")) target.title = new Date(target.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "long" });
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector(".search input");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// Colours JSON by wrapping pieces of its text, never by parsing markup.
for (const block of all("pre[data-json]")) {
  const pieces = block.textContent.split(/("(?:[^"\\]|\\.)*":?|-?\d[\d.eE+-]*|true|false|null)/);
  block.textContent = "";
  pieces.forEach((text, i) => {
    const kind = text.endsWith(":") ? "key" : text.startsWith('"') ? "string" : "value";
    block.append(i % 2 ? Object.assign(document.createElement("span"), { className: `json-${kind}`, textContent: text }) : text);
  });
}

const partOf = async (response, id) => new DOMParser().parseFromString(await response.text(), "text/html").getElementById(id);

// Fetches the count that a replay's form was served without. If that fails, the button that does the same comes back.
async function finishCount(button) {
  const part = button.closest("#count");
  const request = fetch(button.form.action, { method: "POST", body: new URLSearchParams(new FormData(button.form, button)) });
  button.hidden = true;
  const counted = await request.then((response) => partOf(response, part.id)).catch(() => null);
  if (counted) part.replaceChildren(...counted.childNodes);
  else button.hidden = false;
}
all('#count [name="wait"]').forEach(finishCount);

// A double click would do it twice, and show only the second key or secret. The
// guard lapses, because nothing tells a page that the user stopped the request.
const submitted = new Set();
addEventListener("pageshow", () => submitted.clear());
document.addEventListener("submit", (event) => {
  if (!event.target.matches('[method="post"]')) return;
  const button = event.submitter ?? event.target;
  if (submitted.has(button)) return event.preventDefault();
  submitted.add(button);
  setTimeout(() => submitted.delete(button), 10_000);
});

// A reload would cancel the form or link that the user is leaving by.
let leaving = false;
addEventListener("beforeunload", () => (leaving = true));
addEventListener("pageshow", () => (leaving = false));

// Keeps a part of the page current while it is under way, and reloads the page when it ends.
async function refresh(part, wait) {
  try {
    const response = document.hidden ? null : await fetch(location.href);
    if (response && response.status < 500) {
      const fresh = await partOf(response, part.id);
      if (!fresh?.hasAttribute("data-refresh")) {
        if (!leaving) return location.reload();
      } else if (fresh.textContent !== part.textContent) {
        part.replaceChildren(...fresh.childNodes);
        wait = 500;
      }
    }
  } catch { /* the node is away: try again */ }
  setTimeout(refresh, wait, part, Math.min(wait * 1.5, 5000));
}
for (const part of all("[data-refresh]")) setTimeout(refresh, 500, part, 1000);

const tail = document.getElementById("tail");
if (tail) {
  const mostRows = 100;
  const rows = document.querySelector("#events tbody");
  const state = document.getElementById("tail-state");
  let source;
  const stop = (why) => {
    source.close();
    tail.ariaPressed = "false";
    state.textContent = why;
  };
  let after = rows.firstElementChild?.id ?? "";
  tail.addEventListener("click", () => {
    if (tail.ariaPressed === "true") return stop("Paused");
    tail.ariaPressed = "true";
    source = new EventSource(`${tail.dataset.source}&after=${after}`);
    source.onopen = () => (state.textContent = "Showing events as they come");
    source.onerror = () => (source.readyState === EventSource.CLOSED ? stop("The tail ended: reload the page") : (state.textContent = "Reconnecting…"));
    source.onmessage = ({ data, lastEventId }) => {
      after = lastEventId;
      rows.insertAdjacentHTML("afterbegin", data); // a row from the page's own template, which has escaped it
      rows.firstElementChild.className = "fresh";
      if (rows.children.length > mostRows) {
        rows.lastElementChild.remove();
        document.querySelector(".pager")?.remove(); // it would now skip the rows that were dropped
      }
    };
  });
}
