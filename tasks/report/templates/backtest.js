const [data] = await Promise.all([unpackFrames("data"), loadPlotly()]);
const { methods } = data;
const menus = Object.fromEntries(["product", "level", "horizon", "quantile"].map((key) => [key, byId(key)]));
const tables = Object.fromEntries(["ratio", "accuracy", "miss"].map((name) => [name, new Table(`${name}-table`)]));
const productTable = byId("products") && new Table("product-table", { pageSize: 20, onPick: pickProduct });

const chosen = (rows, keys = Object.keys(menus)) => {
  const wanted = keys.map((key) => [key, choice(menus[key])]);
  return rows.filter((row) => wanted.every(([key, value]) => row[key] === value));
};

// Each menu offers what exists under the choices to its left, since overrides give products their own quantiles.
function narrowMenus() {
  const present = (key, above) => distinct(chosen(data.ratios, above), key).sort((a, b) => a - b);
  const levels = present("level", ["product"]);
  offer(menus.level, data.levels.filter((level) => levels.includes(level)), { label: capitalised });
  offer(menus.horizon, present("horizon", ["product", "level"]));
  offer(menus.quantile, present("quantile", ["product", "level", "horizon"]), { label: number });
  for (const menu of [menus.horizon, menus.quantile]) menu.parentElement.hidden = menu.length < 2;
}

function showProducts() {
  const rows = chosen(data.ratios, ["level", "horizon", "quantile"]).filter((row) => row.product !== null);
  productTable.show(matching(rows, byId("product-search"), ["product", "method"]));
}

function update() {
  narrowMenus();
  const [product, level, horizon, quantile] = Object.values(menus).map(choice);
  document.querySelector(".selection").textContent =
    `${product ?? "All products"} ${level === "total" ? "in total" : `by ${level}`}, ${counted(horizon, "week")} ahead, quantile ${number(quantile)}.`;
  const ratios = chosen(data.ratios);
  tables.ratio.show(ratios);
  tables.accuracy.show(ratios);
  tables.miss.show(chosen(data.misses));
  if (productTable) showProducts();
  if (byId("ratio-chart")) plotRatios(ratios);
  if (product === null || data.charted.includes(product)) {
    plotWeekly(chosen(data.weekly), ratios);
    plotCalibration(chosen(data.calibration, ["product", "level", "horizon"]), data.probabilities);
  } else {
    for (const id of ["weekly-chart", "calibration-chart"]) blank(id, "This product's charts and misses are left out, to keep the page small.");
  }
}

function pickProduct({ product }) {
  choose(menus.product, product);
  update();
  menus.product.form.parentElement.scrollIntoView({ behavior: "smooth" });
}

offer(menus.product, distinct(data.ratios, "product").filter((name) => name !== null).sort(byName), { everything: "All products" });
for (const [key, value] of Object.entries(data.cell)) offer(menus[key], [value]);
menus.product.form.onchange = update;
if (productTable) byId("product-search").oninput = showProducts;
update();
