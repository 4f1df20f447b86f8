const kbd = (key) => element("kbd", {}, key);

// Returns the line that states a list's shortcuts, [[key, what it does]].
function shortcutsLine(own) {
  const all = [["j", "next"], ["k", "previous"], ...own, ["Ctrl+Enter", "save"], ["Esc", "cancel"], ["/", "search"]];
  return all.flatMap(([key, meaning], rank) => [rank ? " · " : "", kbd(key), `\u00a0${meaning}`]);
}

// j and k stop at the buttons for other pages, so that a reviewer never has to tab through a page to reach them.
function step(from, by) {
  const stops = [...byId("items").children, byId("next")].filter((stop) => !stop.disabled && stop.checkVisibility());
  stops[Math.max(stops.findIndex((stop) => stop.contains(from)) + by, 0)]?.focus();
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isSaving = key === "Enter" && (event.ctrlKey || event.metaKey);
  const isLetter = key?.length === 1 && !(event.ctrlKey || event.metaKey || event.altKey || target.matches("input, textarea, select"));
  if (event.isComposing || byId("desk").hidden || !(isSaving || isLetter || key === "Escape")) return;
  const name = isSaving ? "Control+Enter" : isLetter ? key.toLowerCase() : key;
  const button = [...target.closest(".item")?.querySelectorAll("button") ?? []].find((found) => found.ariaKeyShortcuts === name && found.checkVisibility());
  const inAddition = target.closest("#addition") && { "Control+Enter": () => byId("addition").requestSubmit(), Escape: () => byId("close").click() };
  const anywhere = { j: () => step(target, 1), k: () => step(target, -1), "/": beginSearch, Escape: () => target.closest(".item")?.focus() };
  // A key that is held down must not decide on one item after another.
  const act = button ? () => event.repeat || button.click() : inAddition?.[name] ?? anywhere[name];
  if (!act) return;
  event.preventDefault();
  act();
});
