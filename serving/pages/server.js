const GIVES_UP_MS = 300_000;

const addressOf = (path) => new URL(path, location.origin + location.pathname).href;

// Returns the server's answer. Every failure becomes an Error whose message says what to do, with any `status`.
// The page's own `refusal(status, error)` words a refusal. One that is about the key shows the field for it.
async function call(path, signal, body) {
  const key = byId("asks-for-key").hidden ? "" : byId("key").value.trim();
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
    if (patience.aborted) throw new Error("The server has not answered for five minutes.");
    if (!reply) throw new Error("The server does not answer. It may have stopped: start it, then try again.");
    if (reply.ok) throw new Error("The server's answer was cut off. Try again.");
  }
  if (reply.ok) return answer;
  const [status, error] = [reply.status, answer?.error ?? ""];
  if (status === 401 || /(Invalid|get an) API key/.test(error)) { // LibreTranslate's routes say so with a 403.
    byId("asks-for-key").hidden = false;
    const message = key ? "The server does not accept this API key." : "This server needs an API key. Enter yours above.";
    throw Object.assign(new Error(message), { status: 401 });
  }
  const message = status === 502 || status === 503 ? "The server is busy. Try again in a moment." : refusal(status, error);
  throw Object.assign(new Error(message || "Something went wrong on the server."), { status });
}

// Runs `work` unless an earlier one for this node is under way. Disabled buttons would lose the keyboard's focus.
async function alone(node, work) {
  if (node.ariaBusy === "true") return;
  node.ariaBusy = "true";
  try {
    await work();
  } finally {
    node.ariaBusy = "false";
  }
}

// The key lasts as long as the tab, and both pages share it.
byId("key").value ||= sessionStorage.getItem("key") ?? "";
addEventListener("pagehide", () => sessionStorage.setItem("key", byId("key").value));
