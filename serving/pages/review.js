const PAUSE_MS = 250;
const MOST_QUOTED = 60; // Characters of a text in a message.
const DECIDING = [["a", "approve"], ["e", "edit"], ["r", "refuse"]];
const LISTS = {
  suggestions: { shortcuts: DECIDING, empty: "No suggestion is waiting.", meaning: "What people have suggested. An approved one is served at once, and learnt by the next training." },
  held: { shortcuts: DECIDING, empty: "No pair is held.", meaning: "Pairs that may not be translations. They are neither served nor learnt until you approve them." },
  drafts: { shortcuts: DECIDING.slice(0, 2), empty: "No draft is waiting.", meaning: "What a sync has drafted in your locale files. What you approve is served at once, and the next sync writes it into its file." },
  conflicts: { shortcuts: [["1–9", "choose"], ["e", "write another"]], empty: "No source has conflicting translations.", meaning: "Sources with several approved translations for one context and plural form. They are answered as drafts until you choose." },
  terms: { shortcuts: [["e", "correct"], ["a", "keep"]], empty: "No approved translation breaks the glossary.", meaning: "Approved translations that break the served glossary. They are served as they stand until you correct them." },
  memory: { shortcuts: [["e", "correct"], ["r", "remove"]], empty: "No entry was found.", meaning: "The approved translations. What you correct or remove changes at once. A removed pair goes from every context that has it." },
};
const tabs = [...document.querySelectorAll("[data-list]")];
let models = [];
let model;
let list = sessionStorage.getItem("list");
let page = { items: [], start: 0 };
let drawn = new Map(); // The shown items' elements, by all that they show.
let loading = new AbortController();
let timer;

function refusal(status, error) {
  if (status === 404 && !error) return "This server takes no corrections now. Start it with --corrections.";
  return status === 413 ? "This text is too long." : error;
}

function quote(text) {
  const characters = [...text];
  return ["“", element("bdi", {}, characters.slice(0, MOST_QUOTED).join("")), characters.length > MOST_QUOTED ? "…”" : "”"];
}

function tell(children, isFault = false) {
  byId("told").replaceChildren(...children);
  byId("told").className = isFault ? "fault" : "";
}

// Sends a decision and tells what came of it. Returns the Error if it failed.
async function send(decision, done) {
  tell(["Sending…"]);
  try {
    await call("review/decisions", null, decision);
    tell(done);
  } catch (error) {
    tell([error.message], true);
    if (error.status === 401) byId("key").focus();
    return error;
  }
}

async function decide(item, from, approved) {
  const { source, target, context, plural_form } = item;
  const done = approved === null
    ? [from.list === "memory" ? "Removed " : "Refused ", ...quote(target), " for ", ...quote(source), "."]
    : [from.list === "terms" && approved === target ? "Kept " : "Approved ", ...quote(approved), " for ", ...quote(source), "."];
  const error = await send({ ...from, source, target, context, plural_form, approved }, done);
  if (error && error.status !== 409) {
    if (from.list === list) tell([]); // The item shows it, beside what has to be mended.
    return `Not saved. ${error.message}`;
  }
  if (from.list === list && from.model === model.name) {
    const left = list === "memory" && approved !== null ? [{ ...item, target: approved, isCorrection: true }] : [];
    draw(page.items.flatMap((other) => (JSON.stringify(other) === JSON.stringify(item) ? left : [other])));
  }
  load(page.start);
  return "";
}

// An item that stays keeps its element, and so its focus. The focus of one that goes passes to the next.
function draw(items) {
  const [from, shown] = [{ model: model.name, list }, byId("items")];
  const focused = [...shown.children].findIndex((node) => node.contains(document.activeElement));
  drawn = new Map(items.map((item) => {
    const key = JSON.stringify([from, item]);
    return [key, drawn.get(key) ?? itemNode(item, list, (approved) => decide(item, from, approved))];
  }));
  const nodes = [...drawn.values()];
  for (const node of [...shown.children]) if (!nodes.includes(node)) node.remove();
  nodes.forEach((node, index) => shown.children[index] === node || shown.insertBefore(node, shown.children[index] ?? null));
  page.items = items;
  if (focused >= 0 && !shown.contains(document.activeElement)) focusItem(focused);
}

function focusItem(index) {
  (byId("items").children[index] ?? byId("items").lastElementChild ?? byId("extent")).focus();
}

function drawAround({ items, start, total, counts, unreadable, unchecked }) {
  const number = (count) => count.toLocaleString("en");
  for (const tab of tabs) tab.lastElementChild.textContent = number(counts[tab.dataset.list]) + (unchecked && tab.dataset.list === "terms" ? "+" : "");
  const isChecking = list === "terms" && unchecked > 0;
  const range = total ? `${number(start + 1)} to ${number(start + items.length)} of ${number(total)}` : "";
  const extent = isChecking ? `${range || "None"} so far. ${number(unchecked)} entries are still being checked.` : range || LISTS[list].empty;
  if (isChecking) timer = setTimeout(load, PAUSE_MS, start); // Each request checks some more.
  if (byId("extent").textContent !== extent) byId("extent").textContent = extent;
  byId("previous").disabled = !start;
  byId("next").disabled = start + items.length >= total;
  byId("pages").hidden = items.length === total;
  byId("unreadable").hidden = list !== "suggestions" || !unreadable.count;
  byId("unreadable").textContent = `${number(unreadable.count)} line(s) of the file of suggestions hold no pair, such as ${unreadable.lines.join(", ")}. Mend or delete them there.`;
}

// Runs `work` in place of any earlier loading, and shows its failure. Returns whether it came to its end.
async function attempt(work) {
  clearTimeout(timer);
  loading.abort();
  const { signal } = (loading = new AbortController());
  let problem = null;
  await work(signal).catch((error) => (problem = error));
  if (signal.aborted) return false;
  byId("problem").hidden = !problem;
  byId("problem").firstElementChild.textContent = problem?.message ?? "";
  byId("again").hidden = problem?.status === 401;
  if (problem?.status === 401) byId("key").focus();
  return !problem;
}

const ask = (signal, name, start) => call("review/list", signal, { model: model.name, list: name, start, query: name === "memory" ? byId("query").value : "" });

function load(start) {
  return attempt(async (signal) => {
    const found = await ask(signal, list, start);
    const wasEmptied = document.activeElement === byId("extent");
    draw(found.items);
    drawAround((page = found));
    if (wasEmptied) focusItem(0);
  });
}

async function turnTo(start) {
  if (await load(start)) focusItem(0);
}

function show(name) {
  sessionStorage.setItem("list", (list = name));
  for (const tab of tabs) tab.ariaCurrent = String(tab.dataset.list === list);
  byId("meaning").textContent = LISTS[list].meaning;
  byId("shortcuts").replaceChildren(...shortcutsLine(LISTS[list].shortcuts));
  byId("search").hidden = list !== "memory";
  byId("extent").textContent = "Loading…";
  byId("pages").hidden = true;
  tell([]);
  draw([]);
  return load(0);
}

function beginSearch() {
  if (list !== "memory") show("memory");
  byId("query").focus();
  byId("query").select();
}

function chooseModel(name) {
  model = models.find((other) => other.name === name) ?? models[0];
  sessionStorage.setItem("model", (byId("model").value = model.name));
  byId("languages").textContent = `Review: ${model.source.name} to ${model.target.name}`;
  [byId("source").lang, byId("target").lang] = [model.source.tag, model.target.tag];
}

async function begin() {
  const hasBegun = await attempt(async (signal) => {
    models = await call("review/models", signal);
    if (!models.length) throw new Error("This API key is for none of the models here.");
    byId("model").replaceChildren(...models.map(({ name }) => new Option(name, name)));
    byId("models").hidden = models.length < 2;
    chooseModel(sessionStorage.getItem("model"));
    if (list in LISTS) return;
    const { counts } = await ask(signal, "held", 0);
    list = Object.keys(LISTS).find((name) => counts[name]) ?? "memory";
  });
  byId("desk").hidden = !hasBegun;
  if (hasBegun && await show(list)) focusItem(0);
}

function showAddition(isShown) {
  byId("adding").hidden = !isShown;
  byId("add").ariaExpanded = String(isShown);
  byId(isShown ? "source" : "add").focus();
}

const onSubmit = (id, act) => (byId(id).onsubmit = (event) => {
  event.preventDefault();
  act();
});
onSubmit("asks-for-key", begin);
onSubmit("search", () => turnTo(0));
onSubmit("addition", () => alone(byId("addition"), async () => {
  const [source, approved, context, plural_form] = ["source", "target", "context", "plural_form"].map((id) => byId(id).value);
  const done = ["Added ", ...quote(approved), " for ", ...quote(source), "."];
  if (await send({ model: model.name, list: "memory", source, approved, context, plural_form }, done)) return;
  byId("addition").reset();
  byId("source").focus();
  load(page.start);
}));
for (const tab of tabs) tab.onclick = () => show(tab.dataset.list);
byId("query").oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(load, PAUSE_MS, 0);
};
byId("model").onchange = () => {
  chooseModel(byId("model").value);
  if (!byId("desk").hidden) show(list);
};
byId("previous").onclick = () => turnTo(page.start - page.pageSize);
byId("next").onclick = () => turnTo(page.start + page.pageSize);
byId("add").onclick = () => showAddition(byId("adding").hidden);
byId("close").onclick = () => showAddition(false);
byId("again").onclick = begin;
begin();
