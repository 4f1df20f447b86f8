const settings = JSON.parse(byId("settings").textContent);
const GIVES_UP_MS = 300_000;

const addressOf = (path) => new URL(path, location.origin + location.pathname).href;
const predictPath = (model, version) => `v1/models/${encodeURIComponent(model.name)}/versions/${version.number}:predict`;

// Returns the server's answer. Every failure becomes an Error whose message says what to do.
async function call(path, signal, body) {
  const key = byId("key").value.trim();
  if (/[^!-~]/.test(key)) throw new Error("An API key has only Latin letters, digits and signs. Check it.");
  const headers = { ...(key && { Authorization: `Bearer ${key}` }), ...(body && { "Content-Type": "application/json" }) };
  const patience = AbortSignal.timeout(GIVES_UP_MS);
  const options = { headers, cache: "no-store", signal: AbortSignal.any([patience, signal].filter(Boolean)) };
  let reply;
  let answer;
  try {
    reply = await fetch(addressOf(path), body ? { ...options, method: "POST", body: JSON.stringify(body) } : options);
    answer = await reply.json();
  } catch {
    if (patience.aborted) throw new Error("The server has not answered for five minutes. Try a shorter text.");
    if (!reply) throw new Error("The server does not answer. It may have stopped: start it again, then press Translate.");
    if (reply.ok) throw new Error("The server's answer was cut off. Press Translate to try again.");
  }
  if (reply.ok) return answer;
  throw new Error(`${refusal(reply.status, answer?.error ?? "")} (The server answered ${reply.status}.)`);
}

function refusal(status, error) {
  if (status === 413 || /limit is|Give a model/.test(error)) {
    return `This text is too long. The most is ${settings.maxBytes.toLocaleString("en")} bytes, which is as many Latin letters or a third as many Chinese characters. Translate it in parts.`;
  }
  if (status === 401 || /API key/.test(error)) return "The server does not accept this API key.";
  if (status === 404) return "This version is no longer served. Press Translate to use the newest.";
  if (status === 503 || status === 502) return "The server is busy. Try again in a moment.";
  if (status === 504) return "The translation took too long. Try a shorter text.";
  return error || "Something went wrong on the server.";
}
