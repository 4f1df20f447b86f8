const ALTERNATIVES = 4;
const ABSENT_BELOW = -1e8;
const CONTEXT_WORDS = 6; // That an alternative shows on each side of a difference.
const MOST_COMPARED = 1_000_000; // The product of two texts' numbers of words.

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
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
function sentencesOf(pieces, whole) {
  const sentences = [[]];
  for (const word of wordsOf(pieces, whole)) word.text === "</s>" ? sentences.push([]) : sentences.at(-1).push(word);
  return sentences.slice(0, -1);
}

function alignment(seen, model, text, { translation, origin }) {
  const spans = seen.spans.filter(Boolean).map((span) => element("code", { className: "word", dir: "auto" }, span));
  const sources = sentencesOf(seen.source_tokens, text);
  // The model knows nothing of a correction that no version has yet, and would align a translation of its own.
  const targets = origin === "memory" ? [] : sentencesOf(seen.target_tokens, seen.translation);
  const blocks = targets.map((queries, number) => ({ queries, keys: sources[number] ?? [] }));
  const labels = [`Translation (${model.target.name})`, `Source (${model.source.name})`];
  const nodes = blocks.length ? [soft("Point at a word of the translation, or tap it, to see where it comes from."),
    linkedWords(blocks, labels, (q, k) => seen.weights[q][k]).node] : [];
  if (blocks.length && seen.translation !== translation) nodes.unshift(soft("This version can align only a translation that differs from the one above."));
  if (seen.sentences_left_out) nodes.push(soft(`${seen.sentences_left_out} sentence(s) are not aligned, since the text is too long for that.`));
  return [
    element("h3", {}, "Protected spans"),
    spans.length ? element("div", { className: "words spans" }, ...spans) : soft("None. Addresses, placeholders and tags would be listed here."),
    element("h3", {}, "Word alignment"),
    ...(nodes.length ? nodes : [soft("There is none, since the model itself translated nothing here.")]),
  ];
}

function actions(model, text, found, shown) {
  const told = element("span", { className: "soft", ariaLive: "polite" });
  const copy = element("button", { type: "button" }, "Copy");
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(found.translation);
      told.textContent = "Copied.";
    } catch { // A browser has no clipboard for a page that is neither local nor under TLS.
      getSelection().selectAllChildren(shown);
      told.textContent = document.execCommand("copy") ? "Copied." : "It is selected. Copy it with your keyboard.";
    }
  };
  const open = element("button", { type: "button" }, settings.takesSuggestions ? "Suggest a correction" : "Correct it");
  open.onclick = () => openCorrection(model, text, found, open);
  return element("div", { className: "controls" }, copy, ...(settings.takesSuggestions || settings.takesCorrections ? [open] : []), told);
}

// Returns one version's section once its translation is there. `complete` then adds the parts that may fail alone.
async function panel(model, version, text, signal) {
  const path = predictPath(model, version);
  const askAll = async (signature_name, instances) => (await call(path, signal, { signature_name, instances })).predictions;
  const ask = async (signature, instance) => (await askAll(signature, [instance]))[0];
  const found = version.hasDetails ? await ask("detailed", text) : { translation: await ask("serving_default", text) };
  const shown = element("p", { className: "translation", dir: "auto", lang: model.target.tag }, found.translation);
  const parts = version.hasMemory ? await partsOf(text, found, model, (texts) => askAll("detailed", texts)) : [{ ...found, text }];
  const { origin, matches } = provenance(found, parts, version);
  const [others, aligned] = [element("div", {}, soft("Loading…")), element("div")];
  const key = settings.needsKey ? `-H "Authorization: Bearer $TRANSLOOM_API_KEY" ` : "";
  const node = element("section", {},
    element("h2", {}, `Version ${version.number}`), shown, element("p", { className: "soft origin" }, origin ?? ""),
    actions(model, text, found, shown), ...matches,
    element("h3", {}, "Alternatives"), others, aligned,
    element("h3", {}, "From a shell"),
    ...(key ? [soft("First set ", element("code", {}, "TRANSLOOM_API_KEY"), " to your key.")] : []),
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
    fill(aligned, "word alignment", async () => alignment(await call("playground/alignment", signal, { model: model.name, version: version.number, text }), model, text, found)),
  ]);
  return { node, complete };
}
