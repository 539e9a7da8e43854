const data = await unpackData("data");
const filters = new Filters(data);
const sheet = byId("detail");
const loadSeries = once(async () => groupBy((await unpackData("series")).series, "product"));
const isSamePlace = (a, b) => a.level === b.level && a.unit === b.unit;
const placeOrder = ({ level }) => (level === "total" ? -1 : data.levels.indexOf(level));

// `places` are the rows among which the reader may move without closing the sheet.
function openSheet(title, row, places, show) {
  const menu = offer(byId("detail-place"), places.sort((a, b) => placeOrder(a) - placeOrder(b) || byName(a.unit, b.unit)), { label: placeName });
  choose(menu, places.find((place) => isSamePlace(place, row)));
  byId("detail-title").textContent = title;
  menu.onchange = () => {
    byId("detail-subject").textContent = subject(choice(menu));
    return show(choice(menu), data);
  };
  sheet.showModal();
  sheet.scrollTop = 0;
  return menu.onchange();
}

async function openProduct(row) {
  const charted = (await loadSeries()).get(row.product) ?? [];
  const listed = data.orders.filter(({ product }) => product === row.product);
  const named = (row.stores ?? []).map((unit) => ({ product: row.product, level: "store", unit }));
  // Where a place has several rows, the last and fullest stays.
  const places = new Map([row, ...named, ...listed, ...charted].map((place) => [JSON.stringify([place.level, place.unit]), place]));
  const show = (place) => (place.sales ? showSeries : showCommand)(place, data);
  await openSheet(productTitle(row.product), row, [...places.values()], show);
}

const openCategory = (row) => openSheet(withKind("category", row.label), row, data.categories.filter(({ label }) => label === row.label), showCategory);

const worklists = [...groupBy(data.lines, "kind")].map(([kind, lines]) => {
  const onPick = (line) => (line.product === null ? filters.pickStore(line.unit) : openProduct(line));
  const sizes = kind === "held" ? { pageSize: 10 } : { pageSize: 5, printed: 25 };
  return { kind, lines, table: new Table(`${kind}-table`, { ...sizes, onPick }) };
});

function showWorklists(fits, isFiltered) {
  for (const { kind, lines, table } of worklists) {
    table.show(lines.filter(fits));
    byId(kind).hidden = !table.rows.length;
    const chip = document.querySelector(`.chips .${kind}`);
    if (chip) chip.hidden = !table.rows.length;
    chip?.querySelector("b")?.replaceChildren(number(isFiltered ? table.rows.length : Number(byId(kind).dataset.count)));
  }
  byId("worklist").classList.toggle("filtered", isFiltered);
  byId("nothing-listed").hidden = !isFiltered || worklists.some(({ table }) => table.rows.length);
}

const levelMenu = byId("orders-level");
const ordersTable = levelMenu && new Table("orders-table", { onPick: openProduct });
const categoriesTable = byId("categories") && new Table("categories-table", { pageSize: 10, onPick: openCategory });

function showOrders(fits) {
  const levels = filters.levelsBeside(choice(levelMenu));
  const rows = data.orders.filter((row) => levels.has(row.level) && fits(row));
  // A product whose smaller lines were left out is still found, by its total.
  const found = new Set(distinct(rows, "product"));
  const totals = byId("orders-left-out") ? data.orders.filter((row) => row.level === "total" && !found.has(row.product) && fits(row)) : [];
  ordersTable.show([...rows, ...totals]);
}

function update() {
  const [fits, chosen] = [filters.test(), filters.describe()];
  byId("filtered").textContent = chosen && `Showing only: ${chosen}.`;
  showWorklists(fits, Boolean(chosen));
  if (ordersTable) showOrders(fits);
  categoriesTable?.show(data.categories.filter((row) => (choice(filters.place) !== null || row.level === "total") && fits(row)));
  showModels(fits);
}

if (levelMenu) {
  choose(offer(levelMenu, data.levels, { label: (level) => (level === "total" ? "Product, all stores" : capitalised(level)) }), levelMenu.dataset.first);
  levelMenu.oninput = update;
  filters.place.oninput = () => {
    const level = choice(filters.place)?.level ?? levelMenu.dataset.first;
    if (choice(levelMenu) !== "store") choose(levelMenu, level);
  };
}
byId("filters").oninput = analysts.ontoggle = update;
sheet.onclick = ({ target }) => target === sheet && sheet.close();
document.querySelector("nav [href='#analysts']").onclick = () => void (analysts.open = true);
update();
