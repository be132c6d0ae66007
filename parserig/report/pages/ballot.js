const SHOWN_TAGS = new Set(
  "p div br hr h1 h2 h3 h4 h5 h6 ul ol li dl dt dd blockquote pre code table caption thead tbody tfoot tr td th b strong i em u ins del s strike sup sub".split(" "),
);
const byId = (id) => document.getElementById(id);
const choices = [...byId("choices").children];
let rater = "", votes = {}, at = 0, asSource = false;

// Only known tags and three harmless attributes are rebuilt. The rest keeps its text.
function built(node) {
  if (typeof node === "string") return node;
  const [tag, { rowspan, colspan, start, alt, type, value, checked }, children] = node;
  if (tag === "img") return el("span", { class: "faint" }, `[figure${alt ? `: ${alt}` : ""}]`);
  if (tag === "input") return ["checkbox", "radio"].includes(type) ? (checked == null ? "☐" : "☒") : (value ?? "");
  return el(SHOWN_TAGS.has(tag) ? tag : "span", { rowspan, colspan, start }, children.map(built));
}

function show() {
  const item = DATA.items[at], done = Object.keys(votes).length;
  const zoom = (event) => event.target.classList.toggle("zoomed");
  byId("page").replaceChildren(el("img", { src: DATA.images[item.image], alt: "The page", onclick: zoom }));
  item.parses.forEach((parse, side) => {
    const pane = byId(["left", "right"][side]);
    pane.replaceChildren(
      el("strong", { class: "faint" }, `Parse ${"AB"[side]}${parse.source ? "" : " is empty"}`),
      el("div", {}, asSource ? el("pre", {}, parse.source) : built(parse.tree)),
      el("p", { class: "warn" }, parse.cut && "Cut here for length. Count nothing after this as missing."),
    );
    pane.scrollTop = 0;
  });
  for (const button of choices) button.setAttribute("aria-pressed", votes[item.id] === button.value);
  byId("source").setAttribute("aria-pressed", asSource);
  const state = done === DATA.items.length ? "all done, so save your votes" : `${done} voted`;
  byId("progress").textContent = `${at + 1} of ${DATA.items.length}; ${state}`;
}

function move(step) {
  at = Math.max(0, Math.min(DATA.items.length - 1, at + step));
  show();
}

const storageKey = () => `parserig votes ${DATA.key} ${rater}`;

byId("start").onsubmit = (event) => {
  event.preventDefault();
  rater = byId("rater").value.trim();
  votes = JSON.parse(localStorage.getItem(storageKey()) ?? "{}");
  byId("start").hidden = true;
  byId("voting").hidden = false;
  move(DATA.items.findIndex((item) => !votes[item.id]));
};
for (const button of choices) {
  button.onclick = () => {
    votes[DATA.items[at].id] = button.value;
    move(1);
    localStorage.setItem(storageKey(), JSON.stringify(votes));
  };
}
byId("back").onclick = () => move(-1);
byId("next").onclick = () => move(1);
byId("source").onclick = () => {
  asSource = !asSource;
  show();
};
byId("save").onclick = () => download(`votes-${rater}.json`, JSON.stringify({ rater, votes }, null, 1));

const KEYS = { 1: choices[0], 2: choices[1], 3: choices[2], ArrowLeft: byId("back"), ArrowRight: byId("next"), s: byId("source") };
document.onkeydown = (event) => {
  if (rater && !(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) KEYS[event.key]?.click();
};
