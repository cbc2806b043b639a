"use strict";

const REFRESH_MS = 1500;
const FIELDS = "input, textarea, select";
const byId = (id) => document.getElementById(id);

// Half of the login. Unlike the other half, a cookie, it is hidden from the host's other ports.
const LOGIN = "Reach-Login";
const login = () => localStorage.getItem(LOGIN) ?? "";

// Changes `node` to match `fresh`, in place, so that focus, scroll and typing all survive.
function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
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

let asked = 0;

async function refresh() {
  const mine = ++asked;
  let state = "Reconnecting";
  try {
    const headers = { [LOGIN]: login(), "Reach-Refresh": "1" };
    const answer = await fetch(location.href, { headers, signal: AbortSignal.timeout(15000) });
    if (answer.status === 401) return location.reload();
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (mine !== asked) return;
    if (answer.ok) {
      for (const id of ["nav", "main"]) morph(byId(id), page.getElementById(id));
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
  if (!document.hidden) await refresh();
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
    line = section.appendChild(Object.assign(document.createElement("p"), { className: "text" }));
    Object.assign(line.dataset, { step, call: item.call, kind: item.kind });
    const by = item.task_id === section.dataset.task ? item.agent : `${item.agent}, in a child`;
    line.append(Object.assign(document.createElement("span"), { className: "soft", textContent: `${by}: ` }));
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
          showOutput(section, item);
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
  const body = new URLSearchParams(new FormData(form, button));
  const headers = { [LOGIN]: login() };
  if (form.getAttribute("action") === "/logout") localStorage.removeItem(LOGIN);
  try {
    const answer = await fetch(form.action, { method: "POST", body, headers });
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

const sending = new WeakSet();

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (sending.has(form) || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  sending.add(form);
  const { error, go, said } = await post(form, event.submitter);
  const problem = form.querySelector(".problem");
  if (problem) problem.textContent = error?.message ?? "";
  if (go) return location.assign(turnedAwayFrom() ?? go);
  if (said || !problem) announce(said ?? error.message);
  if (error) sending.delete(form);
  else {
    form.reset();
    form.closest("details")?.removeAttribute("open");
  }
  const next = form.closest("article")?.nextElementSibling;
  if (byId("live")) await refresh();
  if (!form.isConnected) {
    if (error) announce(error.message); // its place in the form has gone
    (next?.isConnected ? next : byId("main")).focus({ preventScroll: true });
  }
  if (!error) sending.delete(form);
});

document.addEventListener("keydown", (event) => {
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

// Opening an address sends no header, so the server answers with an entrance, which this fills.
// It blocks so that the page is whole when it loads, which is when a browser restores the scroll.
function enter() {
  const request = new XMLHttpRequest();
  request.open("GET", location.href, false);
  request.setRequestHeader(LOGIN, login());
  request.setRequestHeader("Reach-Refresh", "1");
  request.send();
  if (request.status === 401) return location.replace("/login");
  if (request.getResponseHeader("Content-Type")?.startsWith("text/html")) {
    const page = new DOMParser().parseFromString(request.responseText, "text/html");
    document.title = page.title;
    document.body.replaceChildren(...page.body.childNodes);
  } else {
    const text = Object.assign(document.createElement("pre"), { textContent: request.responseText });
    document.body.replaceChildren(text);
  }
}

addEventListener("hashchange", logInFromLink);
addEventListener("pageshow", (event) => event.persisted && location.reload());
if (byId("entrance")) enter();
logInFromLink();
if (byId("live")) setTimeout(keepFresh, REFRESH_MS);
if (byId("output")) followOutput(byId("output"));
