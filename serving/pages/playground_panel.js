const ALTERNATIVES = 4;
const ABSENT_BELOW = -1e8;
const CONTEXT_WORDS = 6; // That an alternative shows on each side of a difference.
const MOST_COMPARED = 1_000_000; // The product of two texts' numbers of words.

const soft = (...children) => element("p", { className: "soft" }, ...children);
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const percent = (share) => `${Math.round(100 * share)}%`;
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const segmentsOf = (text) => Array.from(segmenter.segment(text), (part) => part.segment);

// Returns whether each of `ours` is in a longest sequence that `theirs` has too.
function shared(ours, theirs) {
  if (ours.length * theirs.length > MOST_COMPARED) {
    const known = new Set(theirs);
    return ours.map((word) => known.has(word));
  }
  const longest = Array.from({ length: ours.length + 1 }, () => new Uint16Array(theirs.length + 1));
  for (let i = ours.length - 1; i >= 0; i--) {
    for (let j = theirs.length - 1; j >= 0; j--) {
      longest[i][j] = ours[i] === theirs[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  let j = 0;
  return ours.map((word, i) => {
    while (j < theirs.length && word !== theirs[j] && longest[i][j + 1] > longest[i + 1][j]) j++;
    return word === theirs[j] && ++j > 0;
  });
}

// Marks what an alternative has and the translation lacks, and shortens long stretches that both have.
function withDifferences(alternative, translation) {
  if (alternative === translation) return [element("span", { className: "soft" }, "The translation above")];
  const words = segmentsOf(alternative);
  const runs = [];
  shared(words, segmentsOf(translation)).forEach((isShared, index) => {
    if (runs.at(-1)?.isShared !== isShared) runs.push({ isShared, words: [] });
    runs.at(-1).words.push(words[index]);
  });
  const kept = 2 * CONTEXT_WORDS; // Spaces are segments too.
  return runs.map((run) => {
    if (!run.isShared) return element("mark", {}, run.words.join(""));
    return (run.words.length > 3 * kept ? [...run.words.slice(0, kept), " … ", ...run.words.slice(-kept)] : run.words).join("");
  });
}

function alternatives(found, translation) {
  const items = found.translations
    .map((text, index) => [text, found.scores[index]])
    .filter(([, score]) => score > ABSENT_BELOW)
    .map(([text, score]) => element("li", {},
      element("span", { dir: "auto" }, ...withDifferences(text, translation)), element("span", { className: "soft" }, score.toFixed(2))));
  if (items.length < 2) return [soft("None.")];
  return [element("ul", { className: "alternatives" }, ...items), soft("Highlighted words differ. The nearer its score is to 0, the likelier the model finds one.")];
}

// Cuts one side's pieces at each end of a sentence, and returns each sentence's words.
function sentencesOf(pieces) {
  const sentences = [[]];
  for (const word of wordsOf(pieces)) word.text === "</s>" ? sentences.push([]) : sentences.at(-1).push(word);
  return sentences.slice(0, -1);
}

function alignment(seen, model) {
  const spans = seen.spans.filter(Boolean).map((span) => element("code", { className: "word", dir: "auto" }, span));
  const sources = sentencesOf(seen.source_tokens);
  const blocks = sentencesOf(seen.target_tokens).map((queries, number) => ({ queries, keys: sources[number] ?? [] }));
  const labels = [`Translation (${model.target.name})`, `Source (${model.source.name})`];
  const nodes = blocks.length ? [soft("Point at a word of the translation, or tap it, to see where it comes from."),
    linkedWords(blocks, labels, (q, k) => seen.weights[q][k]).node] : [];
  if (seen.sentences_left_out) nodes.push(soft(`${seen.sentences_left_out} sentence(s) are not aligned, since the text is too long for that.`));
  return [
    element("h3", {}, "Protected spans"),
    spans.length ? element("div", { className: "words spans" }, ...spans) : soft("None. Addresses, placeholders, tags and glossary terms would be listed here."),
    element("h3", {}, "Word alignment"),
    ...(nodes.length ? nodes : [soft("There is none, since the model itself translated nothing here.")]),
  ];
}

function provenance(found, version) {
  const fromModel = version.isCalibrated
    ? `Translated by the model. The chance that it needs little editing is ${percent(found.confidence)}.`
    : `Translated by the model, with a confidence of ${percent(found.confidence)} that is not calibrated.`;
  const origin = { model: fromModel, memory: "An approved translation from your memory or your corrections.", copy: "Copied, since it has nothing to translate.", failed: "The model found no translation for the part that is marked \ufffd." }[found.origin];
  const match = found.match_score && found.origin === "model" ? [
    element("h3", {}, `Closest entry of your memory, ${percent(found.match_score)} alike`),
    ...[found.match_source, found.match_target].map((text) => element("p", { className: "match", dir: "auto" }, text)),
  ] : [];
  return { origin: origin ? [element("p", { className: "soft origin" }, origin)] : [], match };
}

function actions(model, text, translation, shown) {
  const told = element("span", { className: "soft", ariaLive: "polite" });
  const copy = element("button", { type: "button" }, "Copy");
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(translation);
      told.textContent = "Copied.";
    } catch { // A browser has no clipboard for a page that is neither local nor under TLS.
      getSelection().selectAllChildren(shown);
      told.textContent = document.execCommand("copy") ? "Copied." : "It is selected. Copy it with your keyboard.";
    }
  };
  if (!settings.takesSuggestions) return [element("div", { className: "controls" }, copy, told)];
  const correction = element("textarea", { value: translation, dir: "auto", rows: 2, ariaLabel: "Your correction" });
  const form = element("form", { className: "suggestion", hidden: true }, correction, element("button", {}, "Send the correction"));
  const open = element("button", { type: "button" }, "Suggest a correction");
  open.onclick = () => {
    form.hidden = false;
    correction.focus();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      if (!correction.value.trim()) throw new Error("Write the right translation first.");
      await call("suggest", null, { q: text, s: correction.value, source: model.source.tag, target: model.target.tag, model: model.name });
      form.hidden = true;
      told.textContent = "Saved. It is used once the model's owner takes the suggestions into a run.";
    } catch (error) {
      told.textContent = error.message;
    }
  };
  return [element("div", { className: "controls" }, copy, open, told), form];
}

// Returns one version's section once its translation is there. `complete` then adds the parts that may fail alone.
async function panel(model, version, text, signal) {
  const path = predictPath(model, version);
  const ask = async (signature_name, instance) => (await call(path, signal, { signature_name, instances: [instance] })).predictions[0];
  const found = version.hasDetails ? await ask("detailed", text) : { translation: await ask("serving_default", text) };
  const shown = element("p", { className: "translation", dir: "auto", lang: model.target.tag }, found.translation);
  const { origin, match } = provenance(found, version);
  const [others, aligned] = [element("div", {}, soft("Loading…")), element("div")];
  const key = settings.needsKey ? `-H "Authorization: Bearer $TRANSLOOM_API_KEY" ` : "";
  const node = element("section", {},
    element("h2", {}, `Version ${version.number}`), shown, ...origin, ...actions(model, text, found.translation, shown), ...match,
    element("h3", {}, "Alternatives"), others, aligned,
    element("h3", {}, "From a shell"),
    element("pre", { tabIndex: 0 }, `curl ${key}--data-raw ${quoted(JSON.stringify({ instances: [text] }))} ${quoted(addressOf(path))}`));

  async function fill(place, what, make) {
    try {
      place.replaceChildren(...await make());
    } catch (error) {
      place.replaceChildren(soft(`The ${what} could not be loaded. ${error.message}`));
    }
  }
  const complete = () => Promise.all([
    fill(others, "alternatives", async () => alternatives(await ask("n_best", { text, beam_size: 0, n_best: ALTERNATIVES }), found.translation)),
    fill(aligned, "word alignment", async () => alignment(await call("playground/alignment", signal, { model: model.name, version: version.number, text }), model)),
  ]);
  return { node, complete };
}
