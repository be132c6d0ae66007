// The leaderboard, the tabs, and which of them the address shows.

const score = (value) => (100 * value).toFixed(1);
const amount = (value) => value.toLocaleString("en", value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
const about = (board) => `${board.suite} · ${board.setting}`;
const warnings = (board) => board.warnings.map((text) => el("p", { class: "warn" }, text));

// Boards with one measure are told apart by what they do not share.
function tabName(board) {
  const parts = (each) => [each.suite, ...each.setting.split(", ")], alike = DATA.boards.filter((each) => each.label === board.label);
  if (alike.length === 1) return board.label;
  const own = parts(board).filter((part) => !alike.every((each) => parts(each).includes(part)));
  return `${board.label}: ${own.join(", ") || alike.indexOf(board) + 1}`;
}

function scoreCell(standing, number) {
  if (!standing || standing.value === null) return standing?.failed ? el("span", { class: "bad" }, `${standing.failed} failed`) : "-";
  const { name, value, ci, tier, failed } = standing, [low, high] = ci ?? [value, value];
  return el("a", { href: itemsAddress(number, [name]), style: `--tier:${tier ? `var(--tier-${tier % 6})` : "#8a919b"}` },
    tier && el("span", { class: "tier" }, `tier ${tier}`),
    el("b", {}, score(value)), " ", el("small", {}, ci ? `[${score(low)}, ${score(high)}]` : standing.place === "baseline" && "baseline"),
    failed > 0 && el("small", { class: "bad", title: `${failed} ${DATA.boards[number].unit}s failed, and count as wrong` }, ` ${failed} failed`),
    el("span", { class: "range" }, el("i", { style: `left:${100 * low}%;right:${100 - 100 * high}%` }), el("i", { style: `left:${100 * value}%` })));
}

function leaderboard() {
  const rowName = (each) => (isParser(each) ? each.name : `(${each.place})`);
  const byBoard = DATA.boards.map((board) => new Map(board.standings.map((each) => [rowName(each), each])));
  const priced = DATA.boards[0];
  const figures = [
    [["$ per 1k pages", priced?.suite], (each) => each?.cost?.usd_per_1k_pages],
    [["s per page", priced?.suite], (each) => each?.cost?.seconds_per_page],
    [["Latency, s", "one cold call"], (each) => each?.latency],
  ].filter(([, figure]) => priced?.standings.some((each) => figure(each) != null));
  const rows = DATA.overview.rows.map(([name]) => {
    const own = byBoard.map((standings) => standings.get(name)), costs = figures.map(([, figure]) => figure(own[0]) ?? null);
    return {
      cells: [name, ...own.map(scoreCell), ...costs.map((value) => (value === null ? "-" : amount(value)))],
      keys: [name, ...own.map((each) => each?.value ?? null), ...costs],
      place: { "(ceiling)": -1, "(floor)": 1 }[name] ?? 0,
    };
  });
  const headings = ["Parser", ...DATA.boards.map((board) => [board.label, about(board)]), ...figures.map(([heading]) => heading)];
  return el("section", { class: "card" },
    el("div", { class: "row" }, el("h2", {}, "Leaderboard"), exportButtons(DATA.overview)),
    sortable(headings, rows, [...Array(DATA.boards.length + 1).keys()], "leaderboard"),
    notes([`${DATA.overview.notes[0]} The ceiling is the true text. The floor is no document, or for redlines no strike marks. Click a score for its items.`, ...DATA.notes]));
}

function finding(board, number) {
  const parsers = board.standings.filter(isParser), top = parsers.filter((each) => each.tier === 1).map((each) => each.name);
  const [headline, rest] = !top.length ? ["No ranking", board.warnings.length ? "" : board.track === "pair" ? "The candidates have not met; use --all-pairs." : "Nothing here could be scored."]
    : parsers.length === 1 ? [top[0], "The only parser scored."]
    : top.length === 1 ? [top[0], "Ahead of the next by more than chance explains."]
    : [top.join(", "), `Tied${top.length < parsers.length ? " at the top" : ""}: these ${board.unit}s can't tell them apart.`];
  return el("a", { class: "card", href: address({ board: number }) }, el("small", {}, tabName(board)), el("strong", {}, headline), el("small", {}, rest), warnings(board));
}

function overview() {
  const plots = DATA.boards.flatMap((board) => {
    const plot = board.plots.find((each) => each.title.startsWith(`${board.label} against`));
    return plot ? [plotCard(plot, about(board))] : [];
  });
  return [
    el("h1", {}, "Which parser to trust"),
    el("p", { class: "faint" }, `From the store ${DATA.store}, by parserig ${DATA.version}.`),
    el("div", { class: "grid findings" }, DATA.boards.map(finding)),
    leaderboard(),
    el("div", { class: "grid plots" }, plots),
  ];
}

function tabs(entries) {
  return entries.map(([text, state, isCurrent]) => el("a", { href: address(state), "aria-current": isCurrent && "page" }, text));
}

function boardView(number, state) {
  const board = DATA.boards[number];
  const card = (table) => tableCard(table, /cost|price|self-test|people/i.test(table.title.split(":")[0]) ? null : (labels) => itemsAddress(number, labels));
  const views = {
    scores: () => [board.tables.slice(0, 1).map(card), el("div", { class: "grid plots" }, board.plots.map((plot) => plotCard(plot))), board.tables.slice(1).map(card)],
    items: () => explorer(board, state),
    origin: () => Object.entries(board.origins).map(([name, pairs]) => el("section", { class: "card" }, el("h2", {}, name || "All rows"), facts(pairs))),
  };
  const tab = Object.hasOwn(views, state.tab) ? state.tab : "scores";
  return [
    el("h1", {}, board.label), el("p", { class: "faint" }, about(board)), warnings(board),
    el("nav", {}, tabs(Object.keys(views).map((name) => [name[0].toUpperCase() + name.slice(1), { board: number, tab: name }, name === tab]))),
    views[tab](),
  ];
}

function route() {
  const state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const number = Object.hasOwn(DATA.boards, state.board) ? +state.board : null, page = Object.hasOwn(DATA.pages, state.page) ? state.page : null;
  document.getElementById("tabs").replaceChildren(...tabs([
    ["Overview", {}, number === null && !page],
    ...DATA.boards.map((board, index) => [tabName(board), { board: index }, index === number]),
    ...Object.keys(DATA.pages).map((name) => [name, { page: name }, name === page]),
  ]));
  const view = number !== null ? boardView(number, state) : page ? [el("h1", {}, page), DATA.pages[page].map((table) => tableCard(table))] : overview();
  document.getElementById("view").replaceChildren(...view.flat(Infinity));
  scrollTo(0, 0);
}

addEventListener("hashchange", route);
route();
