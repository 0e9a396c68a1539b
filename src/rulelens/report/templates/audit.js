// Text from the data only ever goes into textContent, so it cannot become markup.
const { rules, tables, proxies, weighted } = JSON.parse(document.getElementById("data").textContent);
const [filter, sort, counts, view, cells, pieces] = ["filter", "sort", "counts", "view", "cells", "pieces"].map((id) =>
  document.getElementById(id),
);
const boxes = [...document.querySelectorAll("#attributes input")];
const HUES = { good: "0, 114, 178", bad: "213, 94, 0", amount: "117, 107, 177", none: "85, 85, 85" };
const DARKEST = 0.6; // opacity, at which dark text can still be read
const GROUPS_ACROSS = 8; // a sheet of paper

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const count = (number) => number.toLocaleString("en");
const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function chosenRows(groups) {
  const wanted = filter.value.trim().toLowerCase();
  const rows = rules.map((rule, i) => {
    const shares = groups.filter((group) => group.shares).map((group) => group.shares[i]);
    const size = sum(groups.map((group) => group.counts[i]));
    return { ...rule, i, order: -i, size, gap: Math.max(...shares) - Math.min(...shares) };
  });
  const matching = rows.filter((row) => `${row.text} ${row.outcome}`.toLowerCase().includes(wanted));
  return matching.sort((a, b) => b[sort.value] - a[sort.value]);
}

// The controls are not printed, so this must say all that they have done.
function describe(columns, rows) {
  let text = `${counts.checked ? "People" : "Shares"} by ${columns.join(" × ")}`;
  if (sort.value !== "order") text += `, sorted ${sort.selectedOptions[0].text}`;
  if (rows.length === rules.length) return `${text}.`;
  return `${text}. Filtered: only the ${rows.length} of ${rules.length} rules with “${filter.value.trim()}” are shown.`;
}

function fill(table, columns, rows, groups) {
  const head = add(add(table, "thead"), "tr");
  add(head, "th", "Rule").scope = "col";
  for (const group of groups) {
    add(Object.assign(add(head, "th", group.name), { scope: "col" }), "small", `n = ${count(group.size)}`);
  }
  const body = add(table, "tbody");
  for (const row of rows) {
    const line = add(body, "tr");
    const label = add(line, "th", row.kind === "none" ? row.text : `${row.i + 1}. ${row.text} → `, "long");
    label.scope = "row";
    add(label, "span", row.outcome, row.kind);
    const tested = new Set(columns.flatMap((column) => proxies[column]?.[row.i] ?? []));
    if (tested.size) add(label, "small", `proxy: ${[...tested].join(", ")}`);
    for (const group of groups) addCell(line, row, group);
  }
}

function addCell(line, row, group) {
  if (!group.shares) return add(line, "td", group.withheld ? "withheld" : "n/a", "empty");
  const [share, people] = [group.shares[row.i], count(group.counts[row.i])];
  const cell = add(line, "td", counts.checked ? people : percent(share));
  cell.title = `${people} of ${count(group.size)}${weighted ? " rows, unweighted" : ""}`;
  cell.style.background = `rgba(${HUES[row.kind]}, ${DARKEST * share})`;
}

function draw() {
  const columns = boxes.filter((box) => box.checked).map((box) => box.value);
  // Each combination has a table of its own, with everyone whose group is known in just those attributes.
  const groups = tables.find((table) => JSON.stringify(table.columns) === JSON.stringify(columns))?.groups;
  cells.replaceChildren();
  pieces.replaceChildren();
  if (!groups) {
    view.textContent = columns.length ? "This combination has too many groups, or none." : "Tick an attribute.";
    return;
  }
  const rows = chosenRows(groups);
  view.textContent = describe(columns, rows);
  fill(cells, columns, rows, groups);
  for (let first = 0; first < groups.length; first += GROUPS_ACROSS) {
    fill(add(pieces, "table", "", "heatmap"), columns, rows, groups.slice(first, first + GROUPS_ACROSS));
  }
}

document.getElementById("controls").addEventListener("input", draw);
// After Back, a browser puts the controls as they were only once the page has loaded.
window.addEventListener("pageshow", () => setTimeout(draw));
draw();

// In a notebook's frame or MLflow's, a link to a part of this page would load the page around it instead.
if (window.self !== window.top) {
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link) return;
    event.preventDefault();
    const target = document.getElementById(link.getAttribute("href").slice(1));
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
    target.scrollIntoView();
  });
}
