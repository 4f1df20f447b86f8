let settings; // What the server said of itself at the latest translation. A restart may change it.

const predictPath = (model, version) => `v1/models/${encodeURIComponent(model.name)}/versions/${version.number}:predict`;

function refusal(status, error) {
  if (status === 413 || /limit is|Give a model/.test(error)) {
    return `This text is too long. The most is ${settings.maxBytes.toLocaleString("en")} bytes, which is as many Latin letters or a third as many Chinese characters. Translate it in parts.`;
  }
  if (status === 404 && /Servable/.test(error)) return "This version is no longer served. Press Translate to use the newest.";
  if (status === 504) return "The translation took too long. Try a shorter text.";
  return error;
}
