// There is one form, outside the results, so that no new translation takes an unsent correction with it.
let correcting = null; // {model, text, opener, shown, isDraft}

function tellOfCorrection(message, isFault = false) {
  Object.assign(byId("sent"), { textContent: message, className: isFault ? "fault" : "soft" });
}

function openCorrection(model, text, found, opener) {
  const isBegun = correcting && byId("better").value !== correcting.shown;
  const isAnother = isBegun && (correcting.text !== text || correcting.model.name !== model.name);
  if (!isBegun) {
    byId("corrected").textContent = text;
    Object.assign(byId("better"), { value: found.translation, lang: model.target.tag });
    correcting = { model, text, opener, shown: byId("better").value, isDraft: found.origin === "draft" };
  }
  tellOfCorrection(isAnother ? "Send or cancel this correction before you begin another." : "", isAnother);
  byId("correcting").hidden = byId("correction").hidden = false;
  byId("better").focus();
}

// A server that takes suggestions wants a reviewer to see them first, even if it takes corrections too.
async function sendCorrection({ model, text, shown, isDraft }, target) {
  if (!target.trim()) throw new Error("Write the right translation first.");
  if (target.trim() === shown.trim() && !isDraft) throw new Error("That is the translation as it stands. Change it first.");
  if (!settings.takesSuggestions) {
    const { status, reason } = await call("corrections", null, { model: model.name, source: text, target });
    if (status === "held") throw new Error(`It is held for a reviewer. ${reason} Mend it, and send it again.`);
    update();
    return "Saved. It is served from now on.";
  }
  await call("suggest", null, { q: text, s: target, source: model.source.tag, target: model.target.tag, model: model.name });
  return "Saved. It is used once a reviewer approves it.";
}

byId("correction").onsubmit = (event) => {
  event.preventDefault();
  alone(byId("correction"), async () => {
    tellOfCorrection("Sending…");
    try {
      tellOfCorrection(await sendCorrection(correcting, byId("better").value.toWellFormed()));
      correcting = null;
      byId("correction").hidden = true;
      byId("sent").focus();
    } catch (error) {
      tellOfCorrection(error.message, true);
    }
  });
};
byId("cancel").onclick = () => alone(byId("correction"), () => {
  byId("correcting").hidden = true;
  (correcting.opener.isConnected ? correcting.opener : byId("text")).focus();
  correcting = null;
});
