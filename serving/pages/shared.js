const byId = (id) => document.getElementById(id);
const sum = (values) => values.reduce((total, value) => total + value, 0);

// Strings among the children become text nodes, so no text is ever parsed as markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const SPACELESS = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;

// Groups the model's pieces into words: [{text, positions}]. A run of byte pieces becomes its characters.
function wordsOf(pieces) {
  const words = [];
  const decoder = new TextDecoder();
  let positions = [];
  pieces.forEach((piece, position) => {
    const byte = /^<0x([0-9A-F]{2})>$/.exec(piece);
    const text = byte ? decoder.decode(Uint8Array.of(parseInt(byte[1], 16)), { stream: true }) : piece;
    positions.push(position);
    if (!text || text === "▁") return;
    const last = words.at(-1);
    const follows = last && pieces[positions[0]][0] !== "▁" && /^[\p{L}\p{N}]/u.test(text) && /[\p{L}\p{N}]$/u.test(last.text);
    if (follows && !SPACELESS.test(text + last.text)) {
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

// Makes two rows of words. Picking a word in the first shades the second by weightOf(query piece, key piece).
function linkedWords(queries, keys, weightOf, onPick = () => {}) {
  const shaded = keys.map((word) => element("span", { className: "word" }, word.text));
  const told = element("p", { className: "soft", ariaLive: "polite" }, "Pick one of the upper words, by pointer or with Tab.");
  const buttons = queries.map((word) => element("button", { className: "word", type: "button" }, word.text));
  const pick = (index) => {
    const word = queries[index];
    const shares = keys.map((key) => sum(word.positions.flatMap((q) => key.positions.map((k) => weightOf(q, k)))) / word.positions.length);
    const most = Math.max(...shares);
    shaded.forEach((span, wordIndex) => span.style.setProperty("--weight", shares[wordIndex] / most));
    buttons.forEach((button, wordIndex) => (button.ariaPressed = String(wordIndex === index)));
    const best = [...shares.keys()].sort((a, b) => shares[b] - shares[a]).slice(0, 3).filter((wordIndex) => shares[wordIndex] > 0);
    told.textContent = `“${word.text}” attends to ${best.map((p) => `“${keys[p].text}” ${Math.round(100 * shares[p])}%`).join(", ")}`;
    onPick(word, index);
  };
  buttons.forEach((button, index) => (button.onmouseenter = button.onfocus = button.onclick = () => pick(index)));
  const rows = [buttons, shaded].map((row) => element("div", { className: "words" }, ...row));
  return { nodes: [...rows, told], pick };
}
