const PAUSE_MS = 400;
const SLOW_SECONDS = 2;
const QUICK_MS = 500; // A panel whose parts all come within this appears at once, and does not jump.
const REMEMBERED = ["text", "model"];
let running = new AbortController();
let timer;
let wantedModel = sessionStorage.getItem("model") ?? "";

function offer(select, options, wanted) {
  select.replaceChildren(...options.map(([label, value]) => new Option(label, value)));
  select.value = options.some(([, value]) => value === wanted) ? wanted : options[0][1];
}

// The models are fetched every time, since a retraining, a rollback or a restart changes them.
async function choose(signal) {
  const models = await call("playground/models", signal);
  if (!models.length) throw new Error("The server has no translation model.");
  offer(byId("model"), models.map(({ name, source, target }) => [`${name} (${source.tag} → ${target.tag})`, name]), wantedModel);
  const model = models[byId("model").selectedIndex];
  const options = (versions) => versions.map(({ number }) => [number, number]);
  const find = (id) => model.versions.find(({ number }) => number === byId(id).value);
  offer(byId("version"), [["newest", ""], ...options(model.versions)], byId("version").value);
  const shown = find("version") ?? model.versions[0];
  offer(byId("other"), [["nothing", ""], ...options(model.versions.filter((version) => version !== shown))], byId("other").value);
  byId("other").disabled = model.versions.length < 2;
  byId("hint").hidden = model.versions.length > 1;
  byId("languages").textContent = `${model.source.name} to ${model.target.name}`;
  byId("prompt").textContent = `Text in ${model.source.name}`;
  byId("text").lang = model.source.tag;
  return { model, versions: [shown, find("other")].filter(Boolean) };
}

async function translate(text, signal, isAsked) {
  settings = await call("?settings", signal);
  byId("asks-for-key").hidden = !settings.needsKey;
  if (settings.needsKey && !byId("key").value.trim()) return { status: "This server needs an API key. Enter yours above." };
  const { model, versions } = await choose(signal);
  if (!text.trim()) return { status: isAsked ? `Type or paste a text in ${model.source.name} first.` : "" };
  const panels = await Promise.all(versions.map((version) => panel(model, version, text, signal)));
  await Promise.race([Promise.all(panels.map(({ complete }) => complete())), new Promise((done) => setTimeout(done, QUICK_MS))]);
  return { nodes: panels.map(({ node }) => node) };
}

async function update(isAsked = false) {
  clearTimeout(timer);
  running.abort();
  const { signal } = (running = new AbortController());
  let seconds = 0;
  const clock = setInterval(() => {
    if (++seconds >= SLOW_SECONDS && !signal.aborted) byId("status").textContent = `Still waiting for the server, after ${seconds} seconds. Change the text to start again.`;
  }, 1_000);
  byId("results").ariaBusy = "true";
  byId("problem").hidden = true;
  const { nodes = [], status = "", problem = "" } = await translate(byId("text").value.toWellFormed(), signal, isAsked)
    .catch((error) => ({ problem: error.message + (error.status ? ` (The server answered ${error.status}.)` : "") }));
  clearInterval(clock);
  if (signal.aborted) return;
  byId("results").replaceChildren(...nodes);
  byId("results").ariaBusy = "false";
  byId("status").textContent = status;
  Object.assign(byId("problem"), { textContent: problem, hidden: !problem });
}

byId("text").value ||= sessionStorage.getItem("text") ?? "";
byId("text").oninput = byId("key").oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(update, PAUSE_MS);
  if (byId("correction").hidden) byId("correcting").hidden = true;
};
addEventListener("pagehide", () => REMEMBERED.forEach((id) => sessionStorage.setItem(id, byId(id).value)));
byId("form").onsubmit = (event) => {
  event.preventDefault();
  update(true);
};
byId("model").onchange = () => {
  wantedModel = byId("model").value;
  byId("version").value = byId("other").value = ""; // Another model's numbers mean other versions.
  update();
};
byId("version").onchange = byId("other").onchange = () => update();
update();
