const { sentences, view } = JSON.parse(byId("data").textContent);
const range = (count) => [...Array(count).keys()];
// For each side, the word that is pinned in each sentence. Two of the kinds have the translation's words.
const pins = { Source: sentences.map(() => null), Translation: sentences.map(() => null) };
const KINDS = {
  encoder: { sides: ["Source", "Source that it draws on"], meaning: "How each piece of the source draws on the others while the model reads it." },
  decoder: { sides: ["Translation", "What was written before it"], meaning: "How each piece of the translation draws on those before it. It cannot see the later ones." },
  cross: { sides: ["Translation", "Source"], meaning: "Which pieces of the source the model draws on while it writes each piece of the translation." },
};

for (const map of sentences.flatMap((sentence) => Object.values(sentence.maps))) {
  map.values = new Float32Array(Uint8Array.from(atob(map.weights), (character) => character.charCodeAt(0)).buffer);
}

function offer(select, count, wanted) {
  select.replaceChildren(new Option("mean", ""), ...range(count).map((index) => new Option(index + 1, index + 1)));
  select.value = wanted && wanted <= count ? wanted : "";
}

// Returns the weights [query][key], averaged over the chosen layers and heads.
function chosenWeights({ values, shape: [layers, heads, queries, keys] }) {
  const chosen = (id, count) => (byId(id).value ? [byId(id).value - 1] : range(count));
  const starts = chosen("layer", layers).flatMap((layer) => chosen("head", heads).map((head) => (layer * heads + head) * queries));
  return range(queries).map((q) => range(keys).map((k) => sum(starts.map((start) => values[(start + q) * keys + k])) / starts.length));
}

function heatMap(map, weights, most) {
  const heading = (scope, label) => element("th", { scope, title: label }, element("span", { dir: "auto" }, label));
  const rows = weights.map((row, q) => element("tr", {},
    heading("row", map.queries.labels[q]),
    ...row.map((weight, k) => {
      const cell = element("td", { title: `${map.queries.labels[q]} → ${map.keys.labels[k]}: ${weight.toFixed(3)}` });
      cell.dataset.weight = weight;
      cell.style.setProperty("--weight", weight / most);
      return cell;
    })));
  const columns = map.keys.labels.map((label) => heading("col", label));
  return element("table", {}, element("thead", {}, element("tr", {}, element("th"), ...columns)), element("tbody", {}, ...rows));
}

function draw() {
  const kind = byId("kind").value;
  const { sides, meaning } = KINDS[kind];
  const allWeights = sentences.map((sentence) => chosenWeights(sentence.maps[kind]));
  const most = Math.max(...allWeights.flat().map((row) => Math.max(...row)));
  const [views, pinned] = [[], pins[sides[0]]];
  sentences.forEach((sentence, number) => {
    const [map, weights] = [sentence.maps[kind], allWeights[number]];
    const table = heatMap(map, weights, most);
    const [words, keys] = [map.queries, map.keys].map(({ pieces }, side) => wordsOf(pieces, sides[side].startsWith("Source") ? sentence.text : sentence.translation));
    const markRows = (word) => [...table.tBodies[0].rows].forEach((row, q) => row.classList.toggle("picked", word.positions.includes(q)));
    // Where another sentence has the same word in the same place, it is pinned and let go there too.
    const pinAll = (index, isPinned) => views.forEach((other, otherNumber) => {
      const follows = other.words[index]?.text === words[index].text && (isPinned || pinned[otherNumber] === index);
      if (follows) other.pin((pinned[otherNumber] = isPinned ? index : null));
    });
    const linked = linkedWords([{ queries: words, keys }], sides, (q, k) => weights[q][k], markRows, pinAll);
    linked.pin(pinned[number]);
    const node = element("section", {},
      element("h2", { dir: "auto" }, sentence.text), element("p", { dir: "auto" }, sentence.translation), linked.node,
      element("p", { className: "soft" }, `Rows: ${sides[0].toLowerCase()}. Columns: ${sides[1].toLowerCase()}. Each row sums to 1.`),
      element("div", { className: "map", tabIndex: 0 }, table));
    views.push({ node, words, pin: linked.pin });
  });
  byId("sentences").replaceChildren(...views.map((shown) => shown.node));
  byId("most").textContent = most.toFixed(2);
  byId("meaning").textContent = meaning;
  // The browser's Back then returns to this view.
  history.replaceState({ kind, layer: byId("layer").value, head: byId("head").value }, "");
}

function showKind(layer, head) {
  const [layers, heads] = sentences[0].maps[byId("kind").value].shape;
  offer(byId("layer"), layers, layer);
  offer(byId("head"), heads, head);
  draw();
}

const first = history.state ?? view;
byId("kind").value = first.kind ?? "cross";
byId("kind").onchange = () => showKind(byId("layer").value, byId("head").value);
byId("layer").onchange = byId("head").onchange = draw;
showKind(first.layer, first.head);
