// The page's data, how figures are written, and the chosen design. Users' text only ever becomes text nodes.

async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, count) => text.charCodeAt(count));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const byId = (id) => document.getElementById(id);
const data = await unpack(byId("data").textContent);
const designs = new Map(Object.entries(data.designs));
const figureKeys = Object.keys(data.headings);

// A row only reads its columns, which spares building 10,000 wide objects.
class Row {
  constructor(number) {
    this.number = number;
  }
}
for (const [key, { values, picks }] of Object.entries(data.columns)) {
  Object.defineProperty(Row.prototype, key, {
    get() {
      return values[picks ? picks[this.number] : this.number];
    },
  });
}
const names = data.columns.variant;
const rows = (names.picks ?? names.values).map((_, number) => new Row(number));

let chosen = null;
const watchers = [];

function choose(row) {
  chosen = row;
  for (const watcher of watchers) watcher(row);
}

function element(name, attributes = {}, ...children) {
  const made = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) made[key] = value;
    else if (value != null && value !== false) made.setAttribute(key, value);
  }
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

function fillSelect(select, entries, value) {
  select.replaceChildren(...entries.map(([key, words]) => new Option(words, key)));
  select.value = value;
}

const items = (lines) => lines.map((line) => element("li", {}, line));
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 }).format;
const fourDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 }).format;

function written(key, value) {
  if (value == null) return "?";
  if (!key.endsWith("_ns")) return whole(value);
  const [scale, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([least]) => value >= least) ?? [1, "ns"];
  return `${fourDigits(value / scale)} ${unit}`;
}

function figure(row, key) {
  const isRange = key === "latency_max" && row.latency_min != null && row.latency_min !== row[key];
  return (isRange ? `${whole(row.latency_min)} to ` : "") + written(key, row[key]);
}

function change(row, key) {
  const before = rows[row.baseline]?.[key];
  if (!before || row[key] == null || row[key] === before) return null;
  const percent = 100 * (row[key] / before - 1);
  const digits = Math.abs(percent) < 0.5 || (row[key] && percent <= -99.5) ? 2 : Number(percent.toFixed(2).endsWith(".50"));
  const places = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  const words = `${percent > 0 ? "+" : ""}${percent.toLocaleString("en-US", places)}%`;
  return element("span", { class: `change ${percent < 0 ? "less" : "more"}` }, words);
}

function verdict(row) {
  if (row.status === "failed") return row.illegal ? "illegal" : "failed";
  if (row.excluded) return "excluded";
  if (row.same_as) return "repeated";
  return row.pareto ? "on the front" : "ok";
}

const tone = (row) => ({ failed: "alarm", excluded: "alarm", illegal: "quiet", repeated: "quiet", "on the front": "good" })[verdict(row)];
const pointText = (row) => Object.entries(row.point ?? {}).map((pair) => pair.join("=")).join(", ");
