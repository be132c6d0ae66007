"use strict";
const DATA = JSON.parse(document.getElementById("data").textContent);

// Strings become text nodes, so nothing from a document is ever read as markup.
function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child !== false && child != null) node.append(child);
  return node;
}

function download(name, text, type = "application/json") {
  el("a", { href: URL.createObjectURL(new Blob([text], { type })), download: name }).click();
}
