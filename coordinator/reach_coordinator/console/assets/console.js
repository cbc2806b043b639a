"use strict";

const REFRESH_MS = 1500;
const FIELDS = "input, textarea, select";
const byId = (id) => document.getElementById(id);

const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

// Half of the login. Unlike the other half, a cookie, it is hidden from the host's other ports.
const LOGIN = "Reach-Login";
const login = () => localStorage.getItem(LOGIN) ?? "";

// Changes `node` to match `fresh`, in place, so that focus, scroll and typing all survive.
function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  if (node.matches(FIELDS)) node.disabled = fresh.disabled;
  if (node.matches(`${FIELDS}, [data-keep]`) || node.isEqualNode(fresh)) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  // Children pair up by id, or else in order among those of their kind.
  const kind = (child) => child.id || child.nodeName;
  const spare = Map.groupBy(node.childNodes, kind);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(kind(child))?.shift(), child]);
  for (const gone of [...spare.values()].flat()) gone.remove();
  // Text goes first and is put back: moving an element past it would take that element's focus.
  let place = node.firstChild;
  for (const [kept, child] of pairs) {
    while (kept?.nodeType === Node.ELEMENT_NODE && place !== kept && place?.nodeType === Node.TEXT_NODE) {
      place = place.nextSibling;
      place.previousSibling.remove();
    }
    if (kept) morph(kept, child);
    if (kept === place) place = place.nextSibling;
    else node.insertBefore(kept ?? child, place);
  }
}

const CONTROLS = `a, button, summary, label, ${FIELDS}`;
const REACTION_MS = 1000; // how long a person may take to see that a button has changed
let pointer = null;
let typing = false;
let surprisedAt = -Infinity;

const pointedAt = () => pointer && document.elementFromPoint(pointer.x, pointer.y);

// What a click would do now, if the pointer is on a button.
function aim() {
  const button = pointedAt()?.closest("button");
  return button && [button.form?.getAttribute("action")?.split("?")[0], button.value, button.textContent].join();
}

// What the person is using, and then each thing around it, in case it goes.
function landmarks() {
  const inView = (node) => {
    const { top, bottom } = node.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  };
  const used = [pointedAt()?.closest(`${CONTROLS}, article`), document.activeElement];
  const chain = [];
  let node = (typing ? used.reverse() : used).find((each) => each?.matches("main *") && inView(each));
  for (; node?.matches("main *"); node = node.parentElement) chain.push(node);
  return chain;
}

// Makes a change to the page, and scrolls so that what is being used stays where it was.
function steadily(change) {
  const marks = landmarks().map((node) => [node, node.getBoundingClientRect().top]);
  const focused = document.activeElement;
  const [home, aimed] = [focused.closest("article"), aim()];
  change();
  const [mark, top] = marks.find(([node]) => node.checkVisibility()) ?? [];
  const drift = mark ? mark.getBoundingClientRect().top - top : 0;
  if (Math.abs(drift) >= 1) {
    // A short page needs room to scroll into.
    document.body.style.minHeight = `${scrollY + drift + innerHeight}px`;
    scrollBy(0, drift);
  }
  if (aim() !== aimed) surprisedAt = performance.now();
  // Never to another button, which a second Enter would press.
  if (!focused.isConnected || focused.matches(":disabled")) {
    (home?.isConnected ? home : byId("main"))?.focus({ preventScroll: true });
  }
}

function notePointer({ type, clientX: x, clientY: y }) {
  const elsewhere = !pointer || Math.hypot(x - pointer.x, y - pointer.y) > 16;
  if (type === "pointermove" || elsewhere) surprisedAt = -Infinity;
  [pointer, typing] = [{ x, y }, false];
}

document.addEventListener("pointermove", notePointer);
document.addEventListener("pointerdown", notePointer);
document.documentElement.addEventListener("mouseleave", () => (pointer = null));

// A button ignores the rest of a double click, and a click that was meant for what it replaced.
document.addEventListener("click", (event) => {
  if (!event.detail || event.target.closest("button")?.form?.method !== "post") return;
  const surprised = performance.now() - surprisedAt < REACTION_MS;
  if (event.detail > 1 || surprised) event.preventDefault();
  if (event.detail === 1 && surprised) announce("That button had just changed, so nothing was done.");
});

// The server keeps these on the page, in this order, even once they are done with.
const shown = () => [...document.querySelectorAll("[data-shown]")].map((node) => node.dataset.shown).join(" ");

let asked = 0;
const sending = new Set();

async function refresh() {
  const mine = ++asked;
  let state = "Reconnecting";
  try {
    const headers = { [LOGIN]: login(), "Reach-Refresh": "1", "Reach-Shown": shown() };
    const answer = await fetch(location.href, { headers, signal: AbortSignal.timeout(15000) });
    if (answer.status === 401) return location.reload();
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (mine !== asked) return;
    if (answer.ok) {
      steadily(() => ["nav", "main"].forEach((id) => morph(byId(id), page.getElementById(id))));
      document.title = page.title;
      state = "Live";
    } else if (answer.status < 500) state = "Out of date";
  } catch (error) {
    if (!(error instanceof TypeError || error instanceof DOMException)) throw error;
  }
  const light = byId("live");
  if (light.textContent !== state) light.textContent = light.dataset.state = state;
}

async function keepFresh() {
  if (!document.hidden && !sending.size) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

const MOST_OUTPUT = 300; // progress lines and replies on the page

function showOutput(section, item) {
  const step = `${item.task_id} ${item.agent} ${item.step}`;
  const same = () => [...section.querySelectorAll("p")].filter(
    ({ dataset }) => dataset.step === step && (!item.call || dataset.call === item.call),
  );
  if (item.kind === "restart") for (const line of same()) line.remove();
  let line = item.kind === "text" && same().find(({ dataset }) => dataset.kind === "text");
  if (!line) {
    line = section.appendChild(element("p", { className: "text" }));
    Object.assign(line.dataset, { step, call: item.call, kind: item.kind });
    const by = item.task_id === section.dataset.task ? item.agent : `${item.agent}, in a child`;
    line.append(element("span", { className: "soft" }, `${by}: `));
    if (section.childElementCount > MOST_OUTPUT + 1) section.querySelector("p").remove();
  }
  const notes = { restart: "(started again)", truncated: "(the rest is dropped: it is too much)" };
  line.append(item.text || notes[item.kind] || JSON.stringify(item.data));
  section.hidden = false;
}

// Not an EventSource, which could not send the login. A hidden tab lets go of its connection,
// since a browser has only six for a host.
async function followOutput(section, after = "0") {
  try {
    if (!document.hidden) {
      const address = `/api/tasks/${section.dataset.task}/output?after=${after}`;
      const answer = await fetch(address, { headers: { [LOGIN]: login() } });
      if (answer.status !== 200 && answer.status < 500) return;
      const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", read; !document.hidden && !(read = await reader.read()).done; ) {
        const lines = (rest + read.value).split("\n");
        rest = lines.pop();
        for (const line of lines.filter((each) => each.startsWith("data: "))) {
          const item = JSON.parse(line.slice(6));
          if (!item.kind || item.kind === "end") return;
          steadily(() => showOutput(section, item));
          after = item.cursor;
        }
      }
      await reader.cancel();
    }
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
  }
  setTimeout(followOutput, REFRESH_MS, section, after);
}

let fading;

function announce(text) {
  byId("toast").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => (byId("toast").textContent = ""), 5000);
}

async function post(form, button) {
  const headers = { [LOGIN]: login() };
  if (form.getAttribute("action") === "/logout") localStorage.removeItem(LOGIN);
  try {
    const body = await bodyOf(form, button);
    const answer = await fetch(form.action, { method: "POST", body, headers, signal: AbortSignal.timeout(60000) });
    if (answer.status === 401 && byId("live")) location.reload();
    const outcome = await answer.json();
    if (outcome.login) localStorage.setItem(LOGIN, outcome.login);
    return outcome;
  } catch {
    return { error: { message: "The server did not answer. Check whether it was done before you try again." } };
  }
}

// The page that sent this browser to log in, if one did.
function turnedAwayFrom() {
  const from = URL.parse(document.referrer);
  const ours = from?.origin === location.origin && from.pathname !== "/login";
  return location.pathname === "/login" && ours ? from.href : null;
}

const ticked = (form) => [...form.elements].filter((each) => each.matches("[type=checkbox][name]:checked:enabled"));

// `data-confirm`, on a button or its form, is asked first. `{n}` is the number of ticked boxes,
// unless a ticked box has `data-whole`, which says what it stands for.
function confirmed(form, button) {
  const question = button?.dataset.confirm ?? form.dataset.confirm;
  const count = ticked(form).length;
  const whole = ticked(form).find((box) => box.dataset.whole)?.dataset.whole;
  if (question && whole) return confirm(question.replace("{n} selected", () => whole));
  if (question?.includes("{n}") && !count && form.querySelector("[data-all]")) {
    announce("Nothing is selected.");
    return false;
  }
  return !question || confirm(question.replace("{n}", count));
}

// A box with `data-all` ticks the others of its form, as they are now.
document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-all]")) return;
  for (const box of target.form.elements) if (box.matches("[type=checkbox]:enabled:not([data-whole])")) box.checked = target.checked;
});

function showOutcome(form, action, { error, said, becomes, pages }) {
  const [home, card] = [action ?? form, form.closest("article")];
  const [problem, success] = [home.querySelector(".problem"), home.querySelector(".said")];
  for (const old of form.closest(".actions")?.querySelectorAll(".said, .problem") ?? []) old.textContent = "";
  if (problem) problem.textContent = error?.message ?? "";
  if (success) success.textContent = said ?? "";
  if (error ? !problem : said && !success) announce(said ?? error.message);
  if (pages) return offerToPrint(pages);
  if (becomes) [card.id, card.dataset.shown] = [`item-${becomes}`, becomes];
  else if (!error) {
    form.reset();
    if (!card) form.closest("details")?.removeAttribute("open");
  }
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (form.method !== "post") return;
  event.preventDefault();
  if (sending.has(form) || !confirmed(form, button)) return;
  sending.add(form);
  asked++; // a refresh that is on its way is out of date
  form.ariaBusy = "true";
  const action = form.closest(".action");
  const outcome = await post(form, button);
  if (outcome.go) return location.assign(turnedAwayFrom() ?? outcome.go);
  try {
    steadily(() => showOutcome(form, action, outcome));
    // A form that has done its work stays shut until the page shows that. A refused one is free now.
    if (byId("live") && !outcome.error) await refresh();
  } finally {
    form.ariaBusy = null;
    sending.delete(form);
  }
  if (byId("live") && outcome.error) await refresh();
  if (outcome.error && !(action ?? form).isConnected) announce(outcome.error.message);
  action?.querySelector(":scope > p:not(:empty)")?.scrollIntoView({ block: "nearest" });
});

document.addEventListener("keydown", (event) => {
  typing = true;
  if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) event.preventDefault();
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches(FIELDS)) return;
  event.preventDefault();
  search.select();
});

// A fragment reaches no server and no log. It leaves the history before it is used.
function logInFromLink() {
  if (location.pathname !== "/login" || !location.hash) return;
  byId("token").value = location.hash.slice(1);
  history.replaceState(null, "", "/login");
  byId("token").form.requestSubmit();
}

const REVOKED = "Reach-Revoked";

function explainLogout() {
  if (!byId("token") || !sessionStorage.getItem(REVOKED)) return;
  sessionStorage.removeItem(REVOKED);
  document.querySelector(".problem").textContent =
    "You were logged out, because your token has been revoked or replaced. Ask an admin for a new one.";
}

// Opening an address sends no header, so the server answers with an entrance, which this fills.
// It blocks so that the page is whole when it loads, which is when a browser restores the scroll.
function enter() {
  const request = new XMLHttpRequest();
  request.open("GET", location.href, false);
  request.setRequestHeader(LOGIN, login());
  request.setRequestHeader("Reach-Refresh", "1");
  request.send();
  if (request.status === 401) {
    if (request.responseText.includes("revoked")) sessionStorage.setItem(REVOKED, "1");
    return location.replace("/login");
  }
  if (request.getResponseHeader("Content-Type")?.startsWith("text/html")) {
    const page = new DOMParser().parseFromString(request.responseText, "text/html");
    document.title = page.title;
    document.body.replaceChildren(...page.body.childNodes);
  } else {
    document.body.replaceChildren(element("pre", {}, request.responseText));
  }
}

addEventListener("hashchange", logInFromLink);
addEventListener("pageshow", (event) => event.persisted && location.reload());
if (byId("entrance")) enter();
explainLogout();
logInFromLink();
if (byId("live")) setTimeout(keepFresh, REFRESH_MS);
if (byId("output")) followOutput(byId("output"));
