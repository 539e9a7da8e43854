// Unpacking the embedded data, and building elements. Names only ever enter the page as text nodes.
const byId = (id) => document.getElementById(id);
const distinct = (rows, key) => [...new Set(rows.map((row) => row[key]))];
const byName = new Intl.Collator("en", { numeric: true }).compare;

function once(make) {
  let made;
  return () => (made ??= make());
}

function unpack(name) {
  const text = atob(byId(`packed-${name}`).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
}

async function unpackData(name) {
  const values = Object.entries(JSON.parse(await unpack(name)));
  return Object.fromEntries(values.map(([key, value]) => [key, value?.columns ? toRows(value) : value]));
}

function toRows({ height, columns }) {
  const entries = Object.entries(columns);
  const empty = Object.fromEntries(entries.map(([key]) => [key, null]));
  return Array.from({ length: height }, (_, i) => {
    const row = { ...empty };
    for (const [key, { values, labels }] of entries) row[key] = labels && values[i] !== null ? labels[values[i]] : values[i];
    return row;
  });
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
  const options = new DocumentFragment();
  select.choices.forEach((value, i) => options.append(new Option(value === null ? everything : label(value), i)));
  select.replaceChildren(options);
  select.closest("label").hidden = select.choices.length < 2;
  choose(select, chosen);
  return select;
}

const choice = (select) => select.choices[select.selectedIndex];
const choose = (select, value) => (select.selectedIndex = Math.max(select.choices.indexOf(value), 0));
const wordsIn = (search) => search.value.toLowerCase().split(/\s+/).filter(Boolean);

const catalogue = new Map((await unpackData("products")).products.map((row) => [row.product, row]));
const productName = (product) => catalogue.get(product)?.name ?? product;

addEventListener("submit", (event) => event.target.method === "dialog" || event.preventDefault());
