const { sentences, view } = JSON.parse(byId("data").textContent);
const range = (count) => [...Array(count).keys()];
const picked = sentences.map(() => null);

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

function heatMap(map, weights) {
  const most = Math.max(...weights.map((row) => Math.max(...row)));
  const rows = weights.map((row, q) => element("tr", {},
    element("th", { scope: "row" }, map.queries.labels[q]),
    ...row.map((weight, k) => {
      const cell = element("td", { title: `${map.queries.labels[q]} → ${map.keys.labels[k]}: ${weight.toFixed(3)}` });
      cell.dataset.weight = weight;
      cell.style.setProperty("--weight", weight / most);
      return cell;
    })));
  const columns = map.keys.labels.map((label) => element("th", { scope: "col" }, element("span", {}, label)));
  return element("table", {}, element("thead", {}, element("tr", {}, element("th"), ...columns)), element("tbody", {}, ...rows));
}

function draw() {
  const views = sentences.map((sentence, number) => {
    const map = sentence.maps[byId("kind").value];
    const weights = chosenWeights(map);
    const table = heatMap(map, weights);
    const words = wordsOf(map.queries.pieces);
    const linked = linkedWords(words, wordsOf(map.keys.pieces), (q, k) => weights[q][k], (word, index) => {
      picked[number] = index;
      [...table.tBodies[0].rows].forEach((row, q) => row.classList.toggle("picked", word.positions.includes(q)));
      // If the other sentence has the same word at the same index, it is picked there too.
      views.forEach((other, otherNumber) => {
        if (picked[otherNumber] !== index && other.words[index]?.text === word.text) other.pick(index);
      });
    });
    const node = element("section", {},
      element("h2", { dir: "auto" }, sentence.text), element("p", { dir: "auto" }, sentence.translation),
      ...linked.nodes, element("div", { className: "scrolls", tabIndex: 0 }, table));
    return { node, words, pick: linked.pick };
  });
  byId("sentences").replaceChildren(...views.map((shown) => shown.node));
  [...picked].forEach((index, number) => index !== null && views[number].pick(index));
}

function showKind(layer, head) {
  const [layers, heads] = sentences[0].maps[byId("kind").value].shape;
  offer(byId("layer"), layers, layer);
  offer(byId("head"), heads, head);
  picked.fill(null);
  draw();
}

byId("kind").value = view.kind ?? "cross";
byId("kind").onchange = () => showKind(byId("layer").value, byId("head").value);
byId("layer").onchange = byId("head").onchange = draw;
showKind(view.layer, view.head);
