// One item: its verdicts, its page, and two parsers side by side.

const arrivals = new Map();
const deliver = (name, value) => arrivals.get(name)(value);

// A page on disk may not fetch, but it may load a script.
function loadChunk(name) {
  const inside = document.getElementById(name);
  if (inside) return Promise.resolve(JSON.parse(inside.textContent));
  return new Promise((resolve, reject) => {
    arrivals.set(name, resolve);
    document.head.append(el("script", { src: name, onerror: reject, onload: (event) => event.target.remove() }));
  });
}

function imageAddress(name) {
  const inside = document.getElementById(name);
  return inside ? JSON.parse(inside.textContent) : name;
}

// The text from `start` to `end`, with each layer's spans in its element. Spans are in order and don't overlap.
function layered(text, start, end, [layer, ...inner]) {
  if (!layer) return [text.slice(start, end)];
  const [tag, spans] = layer, nodes = [];
  for (const span of spans.filter(([first, last]) => first < end && last > start)) {
    const first = Math.max(span[0], start), last = Math.min(span[1], end);
    nodes.push(layered(text, start, first, inner), el(tag, {}, layered(text, first, last, inner)));
    start = last;
  }
  return [...nodes, layered(text, start, end, inner)].flat();
}

function box([x, y, width, height], className, title) {
  return el("span", { class: `box ${className}`, title, style: `left:${x * 100}%;top:${y * 100}%;width:${width * 100}%;height:${height * 100}%` });
}

function sheet(chunk, page, boxes) {
  const name = chunk.images[page];
  return el("div", { class: "sheet" }, name && el("img", { src: imageAddress(name), alt: `Page ${page} of ${chunk.name}` }), boxes);
}

function choice(label, options, chosen, onchange) {
  return el("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) },
    options.map(([value, text]) => el("option", { value, selected: String(value) === String(chosen) }, text)));
}

function pane(label, options, first, draw) {
  const body = el("div"), show = (value) => body.replaceChildren(draw(value));
  const widen = el("button", { class: "small", onclick: () => widen.setAttribute("aria-pressed", node.classList.toggle("wide")) }, "Enlarge");
  const node = el("div", { class: "pane" }, el("div", { class: "row" }, choice(label, options, first, show), widen), body);
  show(first);
  return node;
}

function pagePane(chunk, detail) {
  const pages = Object.keys(chunk.images);
  if (!pages.length) return null;
  const first = pages.includes(String(detail.page ?? 1)) ? (detail.page ?? 1) : pages[0];
  return pane("Page", pages.map((page) => [page, `Page ${page} of ${chunk.count}`]), first, (page) =>
    sheet(chunk, page, (detail.answer_boxes ?? []).filter((each) => each[1] === +page)
      .map(([key, , [x0, y0, x1, y1]]) => box([x0, y0, x1 - x0, y1 - y0], "answer", key))));
}

function parsePane(chunk, detail, name) {
  const text = chunk.texts[name][detail.text ?? 0];
  const layers = [["mark", detail.sides?.[name]?.marks ?? []], ["s", chunk.strikes[name]?.[detail.text ?? 0] ?? []]];
  const node = el("pre", {}, text ? layered(text, 0, text.length, layers) : el("span", { class: "faint" }, "(no text)"));
  requestAnimationFrame(() => (node.scrollTop = (node.querySelector("mark")?.offsetTop ?? 0) - 120));
  return node;
}

function boxesPane(chunk, detail, name) {
  return sheet(chunk, 1, Object.entries(DATA.verdicts).map(([side, verdicts]) =>
    (detail.sides[name][side] ?? []).map((each) => {
      const verdict = verdicts[each[5]], title = `${side === "true_boxes" ? "True" : "Predicted"} ${DATA.classes[each[4]]}: ${verdict}`;
      return box(each.slice(0, 4).map((value) => value / 1e4), `${side} ${verdict}`, title);
    })));
}

function legend() {
  const colours = { matched: "matched", split: "split or merged", wrong_class: "wrong class or duplicate", missed: "missed or stray", ignored: "ignored" };
  return el("p", { class: "note legend" }, "Shaded: true. Outlined: predicted.",
    Object.entries(colours).map(([name, text]) => [el("span", { class: `dot ${name}` }), text]));
}

// `preferred` lists the parsers, those to show first.
function detailView(board, chunk, id, preferred) {
  const detail = chunk.details[id], isLayout = board.track === "layout";
  const names = preferred.filter((name) => Object.hasOwn(isLayout ? (detail.sides ?? {}) : chunk.texts, name));
  const options = names.map((name) => [name, name]);
  const sides = names.slice(0, 2).map((name) => pane("Parser", options, name, (chosen) => (isLayout ? boxesPane : parsePane)(chunk, detail, chosen)));
  return [
    el("h2", {}, board.track === "redline" ? detail.heading.split("~~").map((part, index) => (index % 2 ? el("s", {}, part) : part)) : detail.heading),
    el("p", { class: "note" }, id.startsWith(chunk.name) ? id : `${id} · ${chunk.name}`),
    detail.lines && facts(detail.lines),
    el("div", { class: "scroll verdicts" }, el("table", {},
      el("thead", {}, el("tr", {}, detail.columns.map((name) => el("th", { class: "text" }, name)))),
      el("tbody", {}, detail.rows.map((row) => el("tr", {}, row.map(([text, tone]) => el("td", { class: `text ${tone ?? ""}` }, text))))))),
    chunk.trouble && el("p", { class: "note" }, chunk.trouble),
    isLayout && legend(),
    el("div", { class: "grid panes" }, !isLayout && pagePane(chunk, detail), sides),
  ];
}
