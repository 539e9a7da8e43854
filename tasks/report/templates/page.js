// Unpacking the embedded data, and building elements. Names only ever enter the page as text nodes.
const byId = (id) => document.getElementById(id);
const distinct = (rows, key) => [...new Set(rows.map((row) => row[key]))];
const byName = new Intl.Collator("en", { numeric: true }).compare;

function unpack(name) {
  const text = atob(byId(`packed-${name}`).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
}

async function unpackFrames(name) {
  const frames = Object.entries(JSON.parse(await unpack(name)));
  return Object.fromEntries(frames.map(([key, frame]) => [key, frame.columns ? toRows(frame) : frame]));
}

function toRows({ height, columns }) {
  const rows = Array.from({ length: height }, () => ({}));
  for (const [key, { values, labels }] of Object.entries(columns)) {
    values.forEach((value, i) => (rows[i][key] = labels && value !== null ? labels[value] : value));
  }
  return rows;
}

function groupBy(rows, key) {
  const groups = new Map();
  for (const row of rows) (groups.get(row[key]) ?? groups.set(row[key], []).get(row[key])).push(row);
  return groups;
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Values are positions, so that no name can be mistaken for the choice of everything.
function offer(select, values, { label = String, everything } = {}) {
  const chosen = select.choices?.[select.selectedIndex];
  select.choices = everything ? [null, ...values] : values;
  select.length = 0;
  select.choices.forEach((value, i) => select.add(new Option(value === null ? everything : label(value), i)));
  choose(select, chosen);
  return select;
}

const choice = (select) => select.choices[select.selectedIndex];
const choose = (select, value) => (select.selectedIndex = Math.max(select.choices.indexOf(value), 0));

function matching(rows, search, keys) {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return rows;
  return rows.filter((row) => {
    const text = keys.map((key) => row[key] ?? "").join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

addEventListener("submit", (event) => event.preventDefault());
