const ALTERNATIVES = 4;
const PAUSE_MS = 400;
const LONGEST_ALIGNED = 600; // Characters. The weights grow with the square of the length.
const ABSENT_BELOW = -1e8;
let running = new AbortController();
let timer;

const modelUrl = () => new URL(`v1/models/${encodeURIComponent(byId("model").value)}`, location.href).href;
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

async function call(url, signal, body) {
  let reply;
  try {
    reply = await fetch(url, body ? { signal, method: "POST", body: JSON.stringify(body) } : { signal, cache: "no-store" });
  } catch {
    throw new Error("The server does not answer. It may have stopped: start it again, then press Translate.");
  }
  const answer = await reply.json().catch(() => ({}));
  if (!reply.ok) throw new Error(`The server answered ${reply.status}: ${answer.error ?? reply.statusText}`);
  return answer;
}

// The versions are fetched every time, since a retraining or a rollback changes them.
async function chosenVersions(signal) {
  const statuses = (await call(modelUrl(), signal)).model_version_status;
  const loaded = statuses.filter((status) => status.state === "AVAILABLE").map((status) => status.version);
  for (const [select, first] of [[byId("version"), "newest"], [byId("other"), "nothing"]]) {
    const kept = loaded.includes(select.value) ? select.value : "";
    select.replaceChildren(new Option(first, ""), ...loaded.map((version) => new Option(version, version)));
    select.value = kept;
  }
  byId("other").disabled = loaded.length < 2;
  byId("hint").hidden = loaded.length > 1;
  return [byId("version").value || String(Math.max(...loaded)), byId("other").value].filter(Boolean);
}

function alignment(seen) {
  if (!seen.target_length) return [element("p", { className: "soft" }, "Nothing went through the model.")];
  const layers = seen.cross_attention;
  const heads = layers[Math.max(layers.length - 2, 0)]; // The last layer but one aligns best.
  const [targets, sources] = ["target", "source"].map((side) =>
    wordsOf(seen[`${side}_tokens`].slice(0, seen[`${side}_length`])).filter((word) => word.text !== "</s>"));
  const { nodes } = linkedWords(targets, sources, (q, k) => sum(heads.map((head) => head[q][k])) / heads.length);
  const cut = seen.sentences_left_out ? [element("p", { className: "soft" }, `${seen.sentences_left_out} sentence(s) did not fit.`)] : [];
  return [...nodes, ...cut];
}

async function panel(version, text, signal) {
  const url = `${modelUrl()}/versions/${version}:predict`;
  const ask = async (signature_name, instance) => (await call(url, signal, { signature_name, instances: [instance] })).predictions[0];
  const [found, seen] = await Promise.all([
    ask("n_best", { text, beam_size: 0, n_best: ALTERNATIVES }),
    text.length <= LONGEST_ALIGNED ? ask("attention", { text }) : null,
  ]);
  const alternatives = found.translations
    .map((translation, index) => [translation, found.scores[index]])
    .filter(([, score]) => score > ABSENT_BELOW)
    .map(([translation, score]) => element("li", {}, element("span", { dir: "auto" }, translation), element("span", { className: "soft" }, score.toFixed(2))));
  const spans = (seen?.spans ?? []).filter(Boolean).map((span) => element("code", { className: "word" }, span));
  const tooLong = () => element("p", { className: "soft" }, `Shown for up to ${LONGEST_ALIGNED} characters.`);
  return element("section", {},
    element("h2", {}, `Version ${version}`),
    element("p", { className: "translation", dir: "auto" }, seen?.translation ?? found.translations[0]),
    element("h3", {}, "Alternatives, with their log-probability over length"),
    element("ul", { className: "alternatives" }, ...alternatives),
    element("h3", {}, "Protected spans"),
    seen ? element("div", { className: "words spans" }, ...(spans.length ? spans : [element("span", { className: "soft" }, "None.")])) : tooLong(),
    element("h3", {}, "Word alignment"),
    ...(seen ? alignment(seen) : [tooLong()]),
    element("h3", {}, "From a shell"),
    element("pre", { tabIndex: 0 }, `curl --data-raw ${quoted(JSON.stringify({ instances: [text] }))} ${quoted(url)}`));
}

async function update() {
  clearTimeout(timer);
  running.abort();
  const { signal } = (running = new AbortController());
  const text = byId("text").value.toWellFormed();
  let panels = [];
  let problem = "";
  byId("results").ariaBusy = "true";
  try {
    const versions = await chosenVersions(signal);
    if (text.trim()) panels = await Promise.all(versions.map((version) => panel(version, text, signal)));
  } catch (error) {
    problem = error.message;
  }
  if (signal.aborted) return;
  byId("results").replaceChildren(...panels);
  byId("results").ariaBusy = "false";
  Object.assign(byId("problem"), { textContent: problem, hidden: !problem });
}

byId("form").onsubmit = (event) => {
  event.preventDefault();
  update();
};
byId("text").oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(update, PAUSE_MS);
};
for (const id of ["model", "version", "other"]) byId(id).onchange = update;
update();
