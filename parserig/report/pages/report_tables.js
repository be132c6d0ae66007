// Sortable tables and plots, with their downloads.

// Rows are {cells, keys, place}. A place of -1 or 1 pins a row to the top or the bottom.
function sortable(headings, rows, textColumns, className) {
  const body = el("tbody"), kind = (index) => (textColumns.includes(index) ? "text" : null);
  const made = rows.map((row) => ({
    ...row,
    node: el("tr", { class: row.place ? "reference" : null }, row.cells.map((cell, index) => el("td", { class: kind(index) }, cell))),
  }));
  const heads = headings.map((heading, index) => {
    const [name, small] = [heading].flat();
    return el("th", { class: kind(index), scope: "col" }, el("button", { onclick: () => sort(index) }, name), small && el("small", {}, small));
  });
  function sort(index) {
    const was = heads[index].getAttribute("aria-sort"), isText = typeof made[0].keys[index] === "string";
    const ascending = was ? was === "descending" : isText;
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[index].setAttribute("aria-sort", ascending ? "ascending" : "descending");
    made.sort((a, b) => {
      const [x, y] = [a.keys[index], b.keys[index]];
      if (a.place !== b.place || x === null || y === null) return a.place - b.place || (x === null) - (y === null);
      return (isText ? x.localeCompare(y) : x - y) * (ascending ? 1 : -1);
    });
    body.append(...made.map((row) => row.node));
  }
  body.append(...made.map((row) => row.node));
  return el("div", { class: "scroll" }, el("table", { class: className }, el("thead", {}, el("tr", {}, heads)), body));
}

function exportButtons(table) {
  const names = { md: "Markdown", csv: "CSV", tex: "LaTeX" };
  return Object.entries(table.files).map(([suffix, text]) =>
    el("button", { class: "small", onclick: () => download(`${table.name}.${suffix}`, text, "text/plain") }, names[suffix]));
}

const notes = (lines) => lines.map((line) => el("p", { class: "note" }, line));

// `linkFor` takes the labels of a figure's row and column, and gives the address of its items.
function tableCard(table, linkFor) {
  const rows = table.rows.map((row, place) => {
    const labels = table.text.map((index) => row[index]);
    const cells = row.map((cell, index) => {
      if (table.text.includes(index)) return cell;
      const shown = Array.isArray(cell) ? [cell[0], " ", el("small", {}, `[${cell[1]}, ${cell[2]}]`)] : cell;
      const href = cell !== "-" && linkFor?.([table.columns[index], ...labels]);
      return href ? el("a", { href }, shown) : shown;
    });
    const keys = row.map((cell, index) => {
      const number = parseFloat([cell].flat()[0].replaceAll(",", ""));
      return table.text.includes(index) ? cell : Number.isNaN(number) ? null : number;
    });
    return { cells, keys, place: /^\(.*\)$/.test(row[0]) && table.columns[0] === "Parser" ? (place ? 1 : -1) : 0 };
  });
  return el("section", { class: "card" },
    el("div", { class: "row" }, el("h2", {}, table.title), exportButtons(table)),
    sortable(table.columns, rows, table.text), notes(table.notes));
}

const svgAddress = (svg) => `data:image/svg+xml,${encodeURIComponent(svg)}`;

async function downloadPng(plot) {
  const image = el("img", { src: svgAddress(plot.svg) });
  await image.decode();
  const canvas = el("canvas", { width: image.naturalWidth * 3, height: image.naturalHeight * 3 }), pen = canvas.getContext("2d");
  pen.fillStyle = "white";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => download(`${plot.name}.png`, blob, "image/png"));
}

function plotCard(plot, caption) {
  const dark = svgAddress(plot.svg.replaceAll(DATA.ink, "#e6e8eb"));
  return el("figure", { class: "card" },
    el("picture", {}, el("source", { media: "(prefers-color-scheme: dark)", srcset: dark }), el("img", { src: svgAddress(plot.svg), alt: plot.title })),
    el("div", { class: "row" }, el("small", {}, caption),
      el("button", { class: "small", onclick: () => download(`${plot.name}.svg`, plot.svg, "image/svg+xml") }, "SVG"),
      el("button", { class: "small", onclick: () => downloadPng(plot) }, "PNG")));
}

function facts(pairs) {
  return el("dl", {}, pairs.map(([name, value]) => [el("dt", {}, name), el("dd", {}, /^(Command|Settings|Hash)/.test(name) ? el("code", {}, value) : value)]));
}
