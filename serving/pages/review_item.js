const edits = new Map(); // What has been typed and not sent, by item. It outlasts a change of list or page.

const inLanguage = (side, text, className = "") => element("p", { className: `text ${className}`, dir: "auto", lang: model[side].tag }, text);
const timesOf = (count) => (count > 1 ? `${count.toLocaleString("en")} times` : "once");

// shortcut: the key that presses it while the focus is in its item.
function action(label, shortcut, act, className = "") {
  const button = element("button", { type: "button", className, ariaKeyShortcuts: shortcut }, label);
  // The second click of a double click would land on the item that has moved up.
  button.onclick = ({ detail }) => detail > 1 || act(button);
  return button;
}

function tagsOf(item) {
  const tags = [
    item.context && ["Context: ", element("bdi", {}, item.context)],
    item.plural_form && [`Plural form: ${item.plural_form}`],
    item.isCorrection && ["A correction"],
    item.times > 1 && [`Suggested ${timesOf(item.times)}`],
    item.place && [element("bdi", {}, item.place)],
  ];
  return tags.filter(Boolean).map((children) => element("span", { className: "tag" }, ...children));
}

function choices(item, send) {
  const rows = item.translations.map(({ target, times }, index) => {
    const choose = action(`Choose ${index + 1}`, String(index + 1), () => send(target));
    return element("div", { className: "choice" }, choose, inLanguage("target", target), element("span", { className: "soft" }, timesOf(times)));
  });
  return [...rows, ...(item.more ? [soft(`${item.more} rarer ones are not shown.`)] : [])];
}

function overruled({ translations = [], more }) {
  if (!translations.length) return [];
  const quotes = translations.flatMap(({ target }, rank) => [rank ? ", “" : "“", element("bdi", {}, target), "”"]);
  return [soft("The memory now has ", ...quotes, more ? ` and ${more} more.` : ".")];
}

// One slip of a finger should not cost an approved entry.
function removal(send) {
  const button = action("Remove", "r", () => {
    if (button.textContent !== "Remove") return send(null);
    button.textContent = "Yes, remove it";
    button.focus();
  });
  button.onblur = () => (button.textContent = "Remove");
  return button;
}

// Returns the list's element for an item. decide(approved) sends the right translation, or null to refuse the pair.
function itemNode(item, list, decide) {
  const identity = JSON.stringify([model.name, list, item.source, item.target, item.context, item.plural_form]);
  const fault = element("p", { className: "fault", role: "alert", hidden: true });
  const send = (approved) => alone(node, async () => {
    fault.hidden = true;
    const problem = await decide(approved);
    Object.assign(fault, { textContent: problem, hidden: !problem });
    if (problem) return;
    edits.delete(identity);
    showEditor(false);
  });

  const field = element("textarea", { rows: 2, dir: "auto", lang: model.target.tag, ariaLabel: "The right translation" });
  field.oninput = () => edits.set(identity, field.value);
  function showEditor(isShown) {
    const hadFocus = node.contains(document.activeElement);
    [editor.hidden, actions.hidden] = [!isShown, isShown];
    field.value = edits.get(identity) ?? item.target;
    if (hadFocus) (isShown ? field : node).focus();
  }
  const cancel = action("Cancel", "Escape", () => {
    edits.delete(identity);
    fault.hidden = true;
    showEditor(false);
  });
  const save = action("Save and approve", "Control+Enter", () => send(edits.get(identity) ?? item.target), "main");
  const editor = element("div", {}, field, element("div", { className: "controls actions" }, save, cancel));

  const edit = (label) => action(label, "e", () => {
    node.focus(); // Safari gives a clicked button no focus.
    showEditor(true);
  });
  const approving = () => [action("Approve", "a", () => send(item.target), "main"), edit("Edit")];
  const terms = () => [edit("Correct"), action("Keep", "a", () => send(item.target))];
  const buttons = { terms, memory: () => [edit("Correct"), removal(send)], conflicts: () => [edit("Write another")], drafts: approving }[list]?.()
    ?? [...approving(), action("Refuse", "r", () => send(null))];
  const actions = element("div", { className: "controls actions" }, ...buttons);
  const isConflict = list === "conflicts";
  const node = element("li", { className: "item", tabIndex: 0 },
    element("div", { className: "beside" },
      element("div", {}, inLanguage("source", item.source, "source"), soft(...tagsOf(item))),
      element("div", {}, ...(isConflict ? choices(item, send) : [inLanguage("target", item.target, "target"), ...overruled(item)]))),
    ...(item.reason ? [element("p", { className: "soft reason" }, item.reason)] : []), fault, editor, actions);
  showEditor(edits.has(identity));
  return node;
}
