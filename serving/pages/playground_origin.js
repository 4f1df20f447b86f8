const MOST_PARTS = 100; // Of a text, that are asked for one by one.
const MOST_MATCHES = 3;
const ORIGINS = {
  memory: "An approved translation from your memory or your corrections.",
  draft: "A draft from your memory. Its source has several approved translations, or this one was approved for another context, plural form or number.",
  copy: "Copied, since it has nothing to translate.",
  failed: "The model found no translation for the part that is marked \ufffd.",
};

const percent = (share) => `${Math.round(100 * share)}%`;
const piecesOf = (texts) => texts.map((text) => text.trim()).filter(Boolean);

// Returns `detailed` for each line, or for its sentences if the model translates it. Of a whole text, the server tells
// only the least certain origin, and compares all of it with one entry.
async function partsOf(text, found, model, askAll) {
  const sentences = new Intl.Segmenter(model.source.tag, { granularity: "sentence" });
  async function split(whole, cut) {
    const pieces = whole.map((part) => (part.origin === "model" ? piecesOf(cut(part.text)) : []));
    const asked = pieces.filter(({ length }) => length > 1).flat();
    if (!asked.length || asked.length > MOST_PARTS) return whole;
    const answers = await askAll(asked);
    return whole.flatMap((part, index) => (pieces[index].length > 1 ? pieces[index].map((text) => ({ ...answers.shift(), text })) : [part]));
  }
  const lines = await split([{ ...found, text }], (whole) => whole.split("\n"));
  return split(lines, (line) => Array.from(sentences.segment(line), ({ segment }) => segment));
}

// Returns what is said of a translation's origin, and the closest entries for what the model translated.
function provenance(found, parts, version) {
  if (found.origin !== "model") return { origin: ORIGINS[found.origin], matches: [] };
  // The browser may cut sentences otherwise than the model does, so a part counts only if its translation was used.
  const quotedFrom = (origin) => parts.filter((part) => part.origin === origin && found.translation.includes(part.translation));
  const [approved, drafts] = ["memory", "draft"].map(quotedFrom);
  const known = [
    approved.length && `${approved.length} ${approved.length > 1 ? "are approved translations" : "is an approved translation"}`,
    drafts.length && `${drafts.length} ${drafts.length > 1 ? "are drafts" : "is a draft"}`,
  ].filter(Boolean).join(" and ");
  const byModel = known ? `Of ${parts.length} lines or sentences, ${known} from your memory. The rest is translated by the model` : "Translated by the model";
  const origin = version.isCalibrated
    ? `${byModel}. The chance that it needs little editing is ${percent(found.confidence)}.`
    : `${byModel}, with a confidence of ${percent(found.confidence)} that is not calibrated.`;
  const matches = parts.filter((part) => part.origin === "model" && part.match_score).slice(0, MOST_MATCHES).flatMap((part) => [
    element("h3", {}, "Closest entry of your memory", ...(parts.length > 1 ? [" to “", element("bdi", {}, part.text), "”"] : []), `, ${percent(part.match_score)} alike`),
    ...[part.match_source, part.match_target].map((text) => element("p", { className: "match", dir: "auto" }, text)),
  ]);
  return { origin, matches };
}
