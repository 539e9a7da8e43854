const { orders, models, flags, rises, falls } = await unpackFrames("data");
orders.forEach((row, i) => (row.number = i));
const ordersOf = groupBy(orders, "product");
const products = [...ordersOf.keys()].sort(byName);
const levels = [...document.querySelectorAll("#orders-level option")].map((option) => option.value);
const [mainLevel] = levels;
const placeName = ({ level, unit }) => (level === "total" ? "All stores" : level === mainLevel ? unit : `${unit} (${level})`);

function setUpOrders(onPick) {
  const table = new Table("orders-table", { onPick });
  const product = offer(byId("orders-product"), products, { everything: "All products" });
  const level = offer(byId("orders-level"), levels, { label: capitalised });
  const search = byId("orders-search");
  const unitHeading = table.headings.find((heading) => heading.dataset.key === "unit").firstChild;
  const update = () => {
    const name = choice(level);
    const candidates = choice(product) === null ? orders : ordersOf.get(choice(product));
    const rows = candidates.filter((row) => row.level === name);
    // A product whose rows were left out is still found, by its total.
    const detailed = new Set(distinct(rows, "product"));
    const totals = candidates.filter((row) => row.level === "total" && !detailed.has(row.product));
    unitHeading.textContent = capitalised(name);
    byId("orders").querySelector("h2").textContent = name === "total" ? "Orders in total" : `Orders by ${name}`;
    table.show(matching([...rows, ...totals], search, ["product", "unit"]));
  };
  product.form.oninput = update;
  update();
}

function setUpFlags() {
  const table = new Table("flags-table");
  const kind = offer(byId("flags-kind"), distinct(flags, "flag"), { label: capitalised, everything: "All flags" });
  const update = () => {
    const rows = flags.filter((row) => choice(kind) === null || row.flag === choice(kind));
    table.show(matching(rows, byId("flags-search"), ["store", "unit", "product"]));
  };
  kind.form.oninput = update;
  update();
}

function subject({ product, level, unit }) {
  const selfNaming = unit.toLowerCase().includes(level.toLowerCase());
  return `${product}, ${level === "total" ? "all stores" : selfNaming ? unit : `${level} ${unit}`}.`;
}

function describeOrder(row) {
  const sentences = [`Expect to sell ${spell(row.mean)} units and order up to ${spell(row.order_up_to)}.`];
  if (row.service_level !== null) sentences.push(`That has a ${percent(row.service_level)} chance of meeting all demand.`);
  if (row.position !== null) sentences.push(`The store has ${number(row.position)} on hand or on order.`);
  if (row.cases !== null) sentences.push(`${row.level === "store" ? "It orders" : "The stores order"} ${counted(row.cases, "case")}, or ${counted(row.order_units, "unit")}.`);
  if (row.status === "fallback") sentences.push("This is a simple fallback forecast.");
  return sentences.join(" ");
}

function describeOtherMethods(row) {
  const others = Object.keys(row).filter((key) => key.startsWith("method "));
  const amounts = others.map((key) => `${key.slice("method ".length)} ${spell(row[key])}`);
  return amounts.length ? `Other methods would order up to: ${amounts.join("; ")}.` : "";
}

function describeModel({ product, status, k, stores, weeks }) {
  if (status === "fallback") return `${product}: the model could not be fitted, so a simple rule stands in.`;
  if (k === null) return `${product}: no patterns shared between stores were fitted.`;
  const basis = `${counted(stores, "store")} over ${counted(weeks, "week")}`;
  return `${product}: the model uses ${counted(k, "pattern")} shared between stores (K = ${k}), from ${basis}.`;
}

const [productMenu, placeMenu] = [byId("product"), byId("unit")];

function showOrder(row) {
  const rows = ordersOf.get(row.product);
  const rank = ({ level }) => (level === "total" ? -1 : levels.indexOf(level));
  const places = rows.filter((other) => other.level !== "store" || mainLevel === "store" || other === row);
  choose(productMenu, row.product);
  choose(offer(placeMenu, places.sort((a, b) => rank(a) - rank(b) || byName(a.unit, b.unit)), { label: placeName }), row);

  const charted = fans.has(row.number) ? row : rows.find((other) => other.level === "total");
  const excuse = row.level === "store" ? "Single stores are not charted." : `The chart for ${placeName(row)} is left out of this page.`;
  byId("outlook-text").textContent = charted === row ? subject(row) : `${excuse} ${subject(charted)}`;
  if (fans.has(charted.number)) plotFan(fans.get(charted.number).split(",").slice(1), weeks);
  else blank("fan-chart", "This product's chart is left out, to keep the page small.");

  byId("why-text").textContent = `${subject(row)} ${describeOrder(row)}`;
  byId("other-methods").textContent = describeOtherMethods(row);
  plotWhy(row);

  const model = models.find(({ product }) => product === row.product);
  byId("model-text").textContent = describeModel(model);
  plotSpectrum(model);
  plotShrinkage(rows.filter(({ level }) => level === mainLevel));
}

// Where the page has no row for that place, the product's total stands in.
function showNearest({ product, level, unit }) {
  const rows = ordersOf.get(product);
  if (rows) showOrder(rows.find((row) => row.level === level && row.unit === unit) ?? rows[0]);
}

function jumpTo(place) {
  showNearest(place);
  byId("detail")?.scrollIntoView({ behavior: "smooth" });
}

const [weeks, fanText] = await Promise.all([unpackFrames("weeks"), unpack("fans"), loadPlotly()]);
const fans = new Map(fanText.split("\n").map((line) => [parseInt(line), line]));

for (const [id, rows] of Object.entries({ rises, falls, "models-table": models })) {
  if (byId(id)) new Table(id, { onPick: jumpTo }).show(rows);
}
if (flags.length) setUpFlags();
if (orders.length) {
  setUpOrders(jumpTo);
  offer(productMenu, products).onchange = () => showNearest({ ...choice(placeMenu), product: choice(productMenu) });
  placeMenu.onchange = () => showOrder(choice(placeMenu));
  showOrder(orders.find((row) => row.level === mainLevel && row.level !== "store") ?? orders[0]);
}
