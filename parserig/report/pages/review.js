const QUESTIONS = DATA.questions;
const [pages, card, message] = ["pages", "card", "message"].map((id) => document.getElementById(id));
const OUTCOMES = { accept: ["accepted", "good"], fix: ["fixed", "good"], drop: ["dropped", "bad"] };
const TYPES = { string: "string", number: "number", integer: "integer", boolean: "boolean", "date string YYYY-MM-DD": "date" };
const parsed = (text) => { try { return JSON.parse(text); } catch { return undefined; } };
// Stricter than the command that applies the decisions, so that it refuses none.
const RULES = {
  number: ["a number such as 1234.5", (text) => /^-?\d{1,100}(\.\d{1,100})?$/.test(text)],
  integer: ["a whole number", (text) => /^-?\d{1,100}$/.test(text)],
  boolean: ["true or false", (text) => /^(true|false|yes|no|y|n)$/i.test(text)],
  date: ["a day as YYYY-MM-DD", (text) => /^[1-9]\d{3}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text)],
  enum: ["one of the options", (text, field) => field.options.includes(text)],
  list: ['a list such as ["a", "b"]', (text) => Array.isArray(parsed(text))],
  object: ["a JSON object", (text) => parsed(text)?.constructor === Object],
};

// The browser keeps each decision at once, and only for the question as it was shown.
const storageKey = (question) => JSON.stringify(["parserig", DATA.suite, question.id, question.fingerprint]);
const decisions = new Map();
const undone = [];
let unsaved = false;
let keptByBrowser = true;
let shownDoc;

function inStorage(use) {
  try { use(localStorage); } catch { keptByBrowser = false; }
}

function record(question, decision) {
  if (decision) decisions.set(question, decision); else decisions.delete(question);
  unsaved = true;
  const key = storageKey(question);
  inStorage((storage) => (decision ? storage.setItem(key, JSON.stringify(decision)) : storage.removeItem(key)));
}

function say(text, tone = "warn") {
  message.textContent = text;
  message.className = tone;
}

function showDocument(question) {
  if (shownDoc !== question.doc) {
    shownDoc = question.doc;
    const onload = (event) => { event.target.dataset.loaded = ""; };
    pages.replaceChildren(...DATA.pages[question.doc].map(({ src, error }, index) => el("figure", {},
      src ? el("img", { loading: "lazy", src, alt: `Page ${index + 1} of ${question.doc}`, onload })
        : el("p", { class: "bad" }, `This can't be shown: ${error}`))));
    pages.scrollTo(0, 0);
  }
  for (const box of pages.querySelectorAll(".box")) box.remove();
  for (const { key, box } of question.fields.filter((field) => field.box)) {
    const [x0, y0, x1, y1] = box.bbox.map((fraction) => 100 * fraction);
    const style = `left:${x0}%;top:${y0}%;width:${x1 - x0}%;height:${y1 - y0}%`;
    pages.children[box.page - 1]?.append(el("div", { class: "box", title: key, style }));
  }
  pages.querySelector(".box")?.scrollIntoView({ block: "center", inline: "center" });
}

function fieldRow(question, field, index, answer) {
  const types = [...new Set([field.type, ...Object.keys(TYPES)])];
  return el("div", { class: field.differs ? "field differs" : "field" },
    el("div", { class: "about" },
      el("label", { for: `value-${index}` }, field.key),
      el("select", { id: `type-${index}`, "aria-label": `Type of ${field.key}` },
        types.map((type) => el("option", { value: type, selected: type === (answer ?? field).type }, type)))),
    el("textarea", { id: `value-${index}`, rows: 1, placeholder: "blank", spellcheck: "false" }, (answer ?? field).text),
    field.differs && field.drafts.map((text, number) => el("div", { class: "draft", title: question.drafters[number] },
      el("kbd", {}, String(number + 1)), " ", text || el("i", { class: "faint" }, "blank"))));
}

function show(index) {
  current = Math.min(Math.max(index, 0), QUESTIONS.length - 1);
  const question = QUESTIONS[current];
  const decision = decisions.get(question);
  const answers = new Map(Object.entries(decision?.answers ?? {}));
  const [state, tone] = OUTCOMES[decision?.action] ?? [question.label, question.label === "disputed" ? "warn" : "faint"];
  const disputed = question.drafters.length > 0 && (question.fields.some((field) => field.differs)
    ? `The drafts differ (${question.drafters.join(", ")}).` : "One of the models found this unanswerable.");
  card.replaceChildren(el("div", {},
    el("p", {}, `${current + 1} of ${QUESTIONS.length} · `, el("b", { id: "state", class: tone }, state),
      el("span", { class: "faint" }, ` · ${[question.doc, ...question.notes].join(" · ")}`)),
    el("textarea", { name: "question", "aria-label": "Question", rows: 3 }, decision?.question ?? question.question),
    question.fields.map((field, number) => fieldRow(question, field, number, answers.get(field.key))),
    disputed && el("p", { class: "faint" }, disputed)));
  const tally = { accept: 0, fix: 0, drop: 0 };
  for (const { action } of decisions.values()) tally[action] += 1;
  document.getElementById("tally").textContent =
    `${tally.accept} accepted, ${tally.fix} fixed, ${tally.drop} dropped, ${QUESTIONS.length - decisions.size} to go`;
  Object.assign(document.getElementById("progress"), { max: QUESTIONS.length, value: decisions.size });
  say(decisions.size === QUESTIONS.length ? "All decided. Press S to save the decisions." : "", "good");
  showDocument(question);
}

function decide(decision) {
  const question = QUESTIONS[current];
  undone.push([current, decisions.get(question)]);
  record(question, { id: question.id, fingerprint: question.fingerprint, ...decision });
  const open = (each) => !decisions.has(each);
  const next = [QUESTIONS.findIndex((each, index) => index > current && open(each)), QUESTIONS.findIndex(open), current];
  show(next.find((index) => index >= 0));
}

// What the card holds, against what it was given. A text area turns every line ending into \n.
const differs = (typed, given) => typed.trim() !== given.replace(/\r\n?/g, "\n").trim();
const valueBox = (index) => document.getElementById(`value-${index}`);

function confirmCard() {
  const question = QUESTIONS[current];
  const changed = [];
  for (const [index, field] of question.fields.entries()) {
    const text = valueBox(index).value.trim();
    const type = document.getElementById(`type-${index}`).value;
    if (!differs(text, field.text) && type === field.type) continue;
    const [wanted, fits] = RULES[type === field.type ? field.kind : TYPES[type]] ?? [];
    if (text && fits && !fits(text, field)) {
      valueBox(index).focus();
      return say(`${field.key}: write ${wanted}, or change its type.`, "bad");
    }
    changed.push([field.key, { text, type }]);
  }
  const text = card.elements.question.value.trim();
  if (!text) return say("The question is empty. Write it, or press Esc and drop it.", "bad");
  const reworded = differs(text, question.question) ? text : undefined;
  decide({ action: changed.length || reworded ? "fix" : "accept", question: reworded, answers: Object.fromEntries(changed) });
}

function accept() {
  const question = QUESTIONS[current];
  const untouched = question.fields.every((field, index) => !differs(valueBox(index).value, field.text));
  if (untouched && !decisions.has(question) && question.fields.some((field) => field.differs)) {
    return say("The drafts differ: press 1 or 2 for the right one, or F to write it.");
  }
  confirmCard();
}

function take(number) {
  const question = QUESTIONS[current];
  if (number >= question.drafters.length) return;
  question.fields.forEach((field, index) => { valueBox(index).value = field.drafts[number]; });
  confirmCard();
}

function fix() {
  const box = valueBox(Math.max(QUESTIONS[current].fields.findIndex((field) => field.differs), 0));
  box.focus();
  box.select();
}

function undo() {
  if (!undone.length) return;
  const [index, decision] = undone.pop();
  record(QUESTIONS[index], decision);
  show(index);
}

function save() {
  const name = `${DATA.suite}-decisions.json`;
  download(name, JSON.stringify({ decisions: [...decisions.values()] }, null, 1));
  unsaved = false;
  say(`Saved. Now run: parserig review SUITE --apply ${name}`, "good");
}

const BUTTONS = [
  ["a", "Accept", accept],
  ["f", "Fix", fix],
  ["d", "Drop", () => decide({ action: "drop" })],
  ["u", "Undo", undo],
  ["k", "Previous", () => show(current - 1)],
  ["j", "Next", () => show(current + 1)],
  ["z", "Zoom", () => { pages.classList.toggle("zoomed"); showDocument(QUESTIONS[current]); }],
];
const KEYS = new Map([
  ...BUTTONS.map(([key, , act]) => [key, act]),
  ["s", save],
  ["1", () => take(0)],
  ["2", () => take(1)],
  ["arrowleft", () => show(current - 1)],
  ["arrowright", () => show(current + 1)],
  ["arrowup", () => pages.scrollBy(0, -200)],
  ["arrowdown", () => pages.scrollBy(0, 200)],
]);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const whileFixing = event.key === "Escape" ? () => show(current) : event.key === "Enter" && !event.shiftKey && confirmCard;
  const act = card.contains(event.target) ? whileFixing : KEYS.get(event.key.toLowerCase());
  if (!act) return;
  event.preventDefault();
  // A key that is held down must not confirm questions that nobody saw.
  if (!event.repeat || /^(Arrow.*|j|k)$/.test(event.key)) act();
});
window.addEventListener("beforeunload", (event) => { if (unsaved && !keptByBrowser) event.preventDefault(); });
document.getElementById("save").addEventListener("click", save);
document.getElementById("actions").append(
  ...BUTTONS.map(([key, name, onclick]) => el("button", { type: "button", onclick }, el("kbd", {}, key.toUpperCase()), ` ${name}`)));

inStorage((storage) => {
  for (const question of QUESTIONS) {
    const kept = storage.getItem(storageKey(question));
    if (kept) decisions.set(question, JSON.parse(kept));
  }
});
let current = 0;
show(QUESTIONS.findIndex((question) => !decisions.has(question)));
