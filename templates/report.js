"use strict";
// Extras over a page that reads fully without them: a filter, sortable tables, and unfolding for print.

const units = {ns: 1e-9, us: 1e-6, ms: 1e-3, s: 1, min: 60, h: 3600};

function amount(text) {
  const terms = [...text.replaceAll(",", "").matchAll(/(\d+(?:\.\d+)?) ?(ns|us|ms|s|min|h)?\b/g)];
  const first = terms.length && terms[0][2] && !text.includes("(") ? terms : terms.slice(0, 1);
  return first.length ? first.reduce((sum, term) => sum + term[1] * (units[term[2]] ?? 1), 0) : -1;
}

function makeSortable(table) {
  const body = table.tBodies[0], heads = [...table.tHead.rows[0].cells];
  for (const [column, head] of heads.entries()) {
    const button = document.createElement("button"), numeric = head.align === "right";
    button.append(...head.childNodes);
    head.append(button);
    button.addEventListener("click", () => {
      const down = head.ariaSort ? head.ariaSort === "ascending" : numeric;
      heads.forEach(other => other.removeAttribute("aria-sort"));
      head.ariaSort = down ? "descending" : "ascending";
      const text = row => row.cells[column].textContent;
      const order = (a, b) => numeric ? amount(text(a)) - amount(text(b)) : text(a).localeCompare(text(b), "en", {numeric: true});
      body.append(...[...body.rows].sort((a, b) => down ? order(b, a) : order(a, b)));
    });
  }
}

const tables = [...document.querySelectorAll("table")].filter(table => table.tBodies.length && !table.closest(".finding"));
tables.filter(table => table.tBodies[0].rows.length > 1).forEach(makeSortable);

const filter = Object.assign(document.createElement("input"), {type: "search", placeholder: "Filter rows and stacks ( / )", ariaLabel: "Filter rows and stacks"});
const outcome = document.createElement("output");
const items = [...tables.flatMap(table => [...table.tBodies[0].rows]), ...document.querySelectorAll(".stacks > details")];
filter.addEventListener("input", () => {
  const wanted = filter.value.toLowerCase();
  items.forEach(item => item.hidden = !item.textContent.toLowerCase().includes(wanted));
  outcome.value = wanted && `${items.filter(item => !item.hidden).length} of ${items.length}`;
});
document.querySelector("nav")?.append(outcome, filter);
addEventListener("keydown", event => {
  if (event.key === "/" && event.target !== filter) {
    event.preventDefault();
    filter.focus();
  }
});

let unfolded = [];
addEventListener("beforeprint", () => (unfolded = [...document.querySelectorAll("details:not([open], .minor)")]).forEach(fold => fold.open = true));
addEventListener("afterprint", () => unfolded.forEach(fold => fold.open = false));
