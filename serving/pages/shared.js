const byId = (id) => document.getElementById(id);
const sum = (values) => values.reduce((total, value) => total + value, 0);

// Strings among the children become text nodes, so no text is ever parsed as markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const soft = (...children) => element("p", { className: "soft" }, ...children);

const SPACELESS = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;

// Groups the model's pieces into words: [{text, positions}]. A run of byte pieces becomes its characters.
// whole: the text that they spell. A protected span's piece does not say whether a space comes before it.
function wordsOf(pieces, whole) {
  const spaced = whole.replaceAll(/\s+/g, " ");
  const standApart = (left, right) => spaced.includes(`${left} ${right}`) && !spaced.includes(left + right);
  const words = [];
  const decoder = new TextDecoder();
  let positions = [];
  pieces.forEach((piece, position) => {
    const byte = /^<0x([0-9A-F]{2})>$/.exec(piece);
    const text = byte ? decoder.decode(Uint8Array.of(parseInt(byte[1], 16)), { stream: true }) : piece;
    positions.push(position);
    if (!text || text === "▁") return;
    const last = words.at(-1);
    const follows = last && pieces[positions[0]][0] !== "▁" && /^[\p{L}\p{N}\u200c\u200d]/u.test(text) && /[\p{L}\p{M}\p{N}\u200c\u200d]$/u.test(last.text);
    if ((follows && !SPACELESS.test(text + last.text) && !standApart(last.text, text)) || (last && /^\p{M}/u.test(text))) {
      last.text += text;
      last.positions.push(...positions);
    } else {
      words.push({ text: text.replaceAll("▁", ""), positions });
    }
    positions = [];
  });
  if (positions.length) words.push({ text: "�", positions });
  return words;
}

// Makes two labelled rows of words for each of `blocks`, [{queries, keys}]. A word of an upper row shades those of the
// lower by weightOf(query piece, key piece). Pointing at one shows it, until a click or Enter pins one.
function linkedWords(blocks, labels, weightOf, onShow = () => {}, onPin = () => {}) {
  const told = element("p", { className: "soft told", ariaLive: "polite" });
  const items = [];
  let pinned = null;

  function show(index) {
    const { word, keys, spans } = items[index];
    const shares = keys.map((key) => sum(word.positions.flatMap((q) => key.positions.map((k) => weightOf(q, k)))) / word.positions.length);
    const most = Math.max(...shares) || 1;
    for (const span of allSpans) span.style.removeProperty("--weight");
    spans.forEach((span, key) => span.style.setProperty("--weight", shares[key] / most));
    items.forEach(({ button }, other) => button.classList.toggle("shown", other === index));
    const best = [...shares.keys()].sort((a, b) => shares[b] - shares[a]).slice(0, 3).filter((key) => shares[key] > 0);
    const listed = best.flatMap((key, rank) => [rank ? ", “" : "“", element("bdi", {}, keys[key].text), `” ${Math.round(100 * shares[key])}%`]);
    told.replaceChildren("“", element("bdi", {}, word.text), "” attends to ", ...listed);
    onShow(word, index);
  }

  function pin(index) {
    pinned = index;
    items.forEach(({ button }, other) => (button.ariaPressed = String(other === index)));
    if (index !== null) show(index);
  }

  const allSpans = [];
  const nodes = blocks.map(({ queries, keys }) => {
    const spans = keys.map((word) => element("span", { className: "word", dir: "auto" }, word.text));
    allSpans.push(...spans);
    const buttons = queries.map((word) => {
      const button = element("button", { className: "word", type: "button", dir: "auto", ariaPressed: "false" }, word.text);
      const index = items.push({ word, keys, spans, button }) - 1;
      button.onmouseenter = button.onfocus = () => pinned === null && show(index);
      button.onclick = () => {
        pin(pinned === index ? null : index);
        onPin(index, pinned === index);
      };
      return button;
    });
    return element("div", { className: "linked" }, ...[buttons, spans].flatMap((row, side) => [
      element("p", { className: "soft" }, labels[side]),
      element("div", { className: "words", dir: directionOf(row.map((node) => node.textContent).join("")) }, ...row),
    ]));
  });
  if (items.length) show(0);
  return { node: element("div", {}, ...nodes, told), show, pin };
}

addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  // Letting one word go may let its twin go too, which a click would pin again.
  for (const word of document.querySelectorAll("button.word")) if (word.ariaPressed === "true") word.click();
});

// Goes by most of the letters, since a row may begin with a mark such as <s> or with a Latin name.
function directionOf(text) {
  const count = (pattern) => text.replaceAll(/<[^<>]*>/g, "").match(pattern)?.length ?? 0;
  return 2 * count(/[\p{sc=Arab}\p{sc=Hebr}\p{sc=Thaa}\p{sc=Syrc}\p{sc=Nkoo}]/gu) > count(/\p{L}/gu) ? "rtl" : "ltr";
}
