// The table of every design. Only one page of it is ever in the document.

const PAGE = data.isSweep ? 25 : 100;
const RANKS = ["on the front", "ok", "repeated", "excluded", "failed", "illegal"];
const collator = new Intl.Collator("en", { numeric: true });
const dimensions = [...new Set(data.columns.point.values.flatMap((point) => Object.keys(point ?? {})))];

const textColumn = (heading, value) => ({ heading, value, cell: (row) => element("td", {}, value(row) ?? "") });
const nameColumn = {
  heading: "variant",
  value: (row) => row.variant,
  cell: (row) => element("th", { scope: "row" }, element("button", { class: "link" }, row.variant)),
};
const verdictColumn = {
  heading: "verdict",
  value: (row) => RANKS.indexOf(verdict(row)),
  cell: (row) => element("td", { class: row.excluded ? "alarm subjects" : tone(row) }, row.excluded ?? verdict(row)),
};
const leadingColumns = [nameColumn, textColumn("flow", (row) => row.flow), verdictColumn];
const shownKeys = figureKeys.filter((key) => key !== "uram" || rows.some((row) => row.uram));
const figureColumns = shownKeys.map((key) => ({
  heading: data.headings[key],
  isNumber: true,
  value: (row) => (row.status === "ok" ? row[key] : null),
  cell: (row) => element("td", { class: "number", title: row.sources[key] }, figure(row, key), change(row, key)),
}));
if (rows.some((row) => row.bursts)) figureColumns.push(textColumn("bursts", (row) => row.bursts));
const pointColumns = dimensions.map((name) => textColumn(name, (row) => row.point?.[name]));
const tableColumns = [...leadingColumns, ...figureColumns, ...pointColumns];

let sorted = rows;
let listed = rows;
let first = 0;
let order = { column: null, sign: 1 };

function sortBy(column) {
  order = { column, sign: order.column === column ? -order.sign : 1 };
  const values = rows.map(column.value);
  const known = rows.filter(({ number }) => values[number] != null);
  const compare = values.some((value) => Number.isNaN(Number(value ?? 0))) ? collator.compare : (a, b) => a - b;
  known.sort((a, b) => order.sign * compare(values[a.number], values[b.number]));
  sorted = [...known, ...rows.filter(({ number }) => values[number] == null)];
  byId("table").querySelectorAll("thead th").forEach((heading, count) => {
    heading.ariaSort = tableColumns[count] !== column ? null : order.sign > 0 ? "ascending" : "descending";
  });
  filterRows();
}

function filterRows() {
  const kind = byId("kind").value;
  const words = byId("find").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (row) => {
    row.searched ??= [row.variant, row.front, pointText(row), row.error, row.excluded].join(" ").toLowerCase();
    // `lanes=1` does not find `lanes=16`.
    const has = (word) => (/^\w.*=./.test(word) ? row.searched.split(/,? /).includes(word) : row.searched.includes(word));
    return words.every(has);
  };
  listed = sorted.filter((row) => (!kind || verdict(row) === kind) && (!words.length || matches(row)));
  showPage(0);
}

function tableRow(row) {
  const cells = (group) => group.map((column) => column.cell(row));
  const cause = () => element("td", { class: "prose", colspan: figureColumns.length || 1 }, row.error);
  const line = element("tr", { onclick: () => choose(row) }, ...cells(leadingColumns));
  line.append(...(row.status === "ok" ? cells(figureColumns) : [cause()]), ...cells(pointColumns));
  return line;
}

function showPage(start) {
  first = start;
  const page = listed.slice(first, first + PAGE);
  byId("table").tBodies[0].replaceChildren(...page.map(tableRow));
  byId("range").textContent = page.length
    ? `${whole(first + 1)} to ${whole(first + page.length)} of ${whole(listed.length)}`
    : "No design matches.";
  byId("pages").hidden = listed.length <= PAGE;
  byId("previous").disabled = !first;
  byId("next").disabled = first + PAGE >= listed.length;
  byId("table-notes").replaceChildren(...items(sourceNotes(page)));
  markChosen();
}

function sourceNotes(shown) {
  const headings = new Map();
  const flows = new Set(shown.map((row) => row.flow));
  for (const row of shown.filter(({ status }) => status === "ok")) {
    for (const key of shownKeys.filter((each) => row.sources[each])) {
      const source = row.sources[key] + (flows.size > 1 ? ` (${row.flow} flow)` : "");
      headings.set(source, (headings.get(source) ?? new Set()).add(data.headings[key]));
    }
  }
  const notes = [...headings].map(([source, found]) => `${[...found].join(", ")}: ${source}`);
  const baselines = [...new Set(shown.map((row) => rows[row.baseline]).filter(Boolean))];
  const names = new Set(baselines.map((row) => row.variant));
  const against = names.size > 1 ? baselines.map((row) => `${row.variant} (${row.flow} flow)`) : [...names];
  return against.length ? [...notes, `Changes are against ${against.join(" and ")}, under the same flow.`] : notes;
}

function markChosen() {
  [...byId("table").tBodies[0].rows].forEach((line, count) => {
    line.ariaCurrent = listed[first + count] === chosen ? "true" : null;
  });
}

function startTable() {
  const heading = (column) =>
    element("th", { class: column.isNumber && "number" }, element("button", { onclick: () => sortBy(column) }, column.heading));
  byId("table").tHead.append(element("tr", {}, ...tableColumns.map(heading)));
  const verdicts = rows.map(verdict);
  const kinds = RANKS.map((kind) => [kind, verdicts.filter((each) => each === kind).length]);
  const choices = kinds.filter(([, count]) => count).map(([kind, count]) => [kind, `${kind} (${whole(count)})`]);
  fillSelect(byId("kind"), [["", `all (${whole(rows.length)})`], ...choices], "");
  byId("kind").onchange = byId("find").oninput = filterRows;
  byId("previous").onclick = () => showPage(first - PAGE);
  byId("next").onclick = () => showPage(first + PAGE);
  byId("show-failures")?.addEventListener("click", () => {
    [byId("kind").value, byId("find").value] = ["failed", ""];
    filterRows();
    byId("designs").scrollIntoView();
    byId("kind").focus();
  });
  watchers.push(markChosen);
  if (data.isSweep) sortBy(verdictColumn);
  else filterRows();
}
