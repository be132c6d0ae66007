// A board's items, filtered. The filters live in the address, so a view can be sent to someone.

const ITEMS_AT_ONCE = 150;
const SHOWN = { all: "All items", wrong: "With a mistake", divide: "That divide the parsers" };
const isParser = (standing) => ["parser", "baseline"].includes(standing.place);

function address(state) {
  return `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value != null && value !== ""))}`;
}

function itemsAddress(number, labels) {
  const board = DATA.boards[number], names = board.standings.map((each) => each.name), state = { board: number, tab: "items" };
  const facet = board.facets.findIndex(([, value]) => labels.includes(value));
  if (facet >= 0) state.facet = facet;
  const parser = names.find((name) => labels.includes(name));
  if (parser) return address({ ...state, parser });
  for (const first of names) for (const other of names)
    if (labels.includes(`${first} - ${other}`)) return address({ ...state, parser: first, other, show: "divide" });
  return address(state);
}

function filtered(board, state) {
  const named = [state.parser, state.other].map((name) => board.standings.findIndex((each) => each.name === name)).filter((index) => index >= 0);
  const parsers = board.standings.flatMap((each, index) => (isParser(each) ? [index] : []));
  const looked = named.length ? named : parsers, compared = named.length > 1 ? named : parsers;
  const facet = state.facet ? +state.facet : null, words = (state.search ?? "").toLowerCase();
  const items = board.items.filter(([id, title, doc, marks, facets, own]) => {
    if (facet !== null && !facets.includes(facet) && !looked.some((index) => own[index].includes(facet))) return false;
    if (words && !`${id} ${title} ${board.documents[doc][0]}`.toLowerCase().includes(words)) return false;
    if (state.show === "wrong") return looked.some((index) => marks[index] !== null && marks[index] < 1);
    if (state.show !== "divide") return true;
    // A baseline has no mark of its own: it is at one half.
    const seen = compared.map((index) => (board.standings[index].place === "baseline" ? 0.5 : marks[index]));
    return new Set(seen.filter((mark) => mark !== null)).size > 1;
  });
  // The chosen parser's worst come first.
  return named.length ? items.sort((a, b) => (a[3][named[0]] ?? 2) - (b[3][named[0]] ?? 2)) : items;
}

function dots(board, marks) {
  return board.standings.map((each, index) => {
    const mark = marks[index], tone = mark === null ? "none" : mark === 1 ? "good" : mark ? "warn" : "bad";
    return each.place === "parser" && el("span", { class: `dot ${tone}`, title: `${each.name}: ${mark === null ? "not scored" : Math.round(100 * mark)}` });
  });
}

function explorer(board, state) {
  const list = el("div", { class: "card list" }), detail = el("article", { class: "card" }), count = el("span", { class: "note", id: "count" });
  const buttons = new Map();

  async function open([id, , doc]) {
    state.item = id;
    history.replaceState(null, "", address(state));
    buttons.forEach((button, own) => button.toggleAttribute("aria-current", own === id));
    const names = board.standings.toSorted((a, b) => isParser(b) - isParser(a)).map((each) => each.name);
    const baseline = board.standings.find((each) => each.place === "baseline")?.name;
    const preferred = [...new Set([state.parser, state.other, baseline, ...names])];
    const chunk = await loadChunk(board.documents[doc][1]).catch(() => null);
    if (state.item !== id) return;
    const lacking = el("p", { class: "warn" }, "This report keeps its items in the folders items and pages, which are not beside this file.");
    detail.replaceChildren(el("div", {}, chunk ? detailView(board, chunk, id, preferred) : lacking));
  }

  function extend(items, from) {
    for (const item of items.slice(from, from + ITEMS_AT_ONCE)) {
      buttons.set(item[0], el("button", { onclick: () => open(item) }, el("span", { class: "title" }, item[1]), dots(board, item[3]), el("small", {}, ` ${item[0]}`)));
      list.append(buttons.get(item[0]));
    }
    const more = el("button", { onclick: () => (more.remove(), extend(items, from + ITEMS_AT_ONCE)) }, "More…");
    if (items.length > from + ITEMS_AT_ONCE) list.append(more);
  }

  function refresh() {
    const items = filtered(board, state);
    count.textContent = `${items.length.toLocaleString("en")} of ${board.items.length.toLocaleString("en")}`;
    buttons.clear();
    list.replaceChildren();
    extend(items, 0);
    list.hidden = !items.length;
    if (items.length) return open(items.find((item) => item[0] === state.item) ?? items[0]);
    state.item = null;
    detail.replaceChildren(el("p", { class: "faint" }, "No item fits these filters."));
  }

  const set = (name) => (value) => (Object.assign(state, { [name]: value, item: null }), refresh());
  const names = board.standings.map((each) => [each.name, each.name]);
  const facets = board.facets.map(([group, value], index) => [index, `${group}: ${value}`]).sort((a, b) => a[1].localeCompare(b[1]));
  refresh();
  return [
    el("div", { class: "row" },
      choice("Show", Object.entries(SHOWN), state.show, set("show")),
      choice("Parser filter", [["", "Any parser"], ...names], state.parser, set("parser")),
      choice("Other parser", [["", "Against all"], ...names], state.other, set("other")),
      choice("Group", [["", "Any group"], ...facets], state.facet ?? "", set("facet")),
      el("input", { type: "search", placeholder: "Search", "aria-label": "Search", value: state.search, oninput: (event) => set("search")(event.target.value) }),
      count),
    el("div", { class: "explorer" }, list, detail),
  ];
}
