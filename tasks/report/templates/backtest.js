const data = await unpackData("data");
const { methods } = data;
const menus = Object.fromEntries(["product", "level", "horizon", "quantile"].map((key) => [key, byId(key)]));
const tables = Object.fromEntries(["gain", "ratio", "accuracy", "miss"].map((name) => [name, byId(`${name}-table`) && new Table(`${name}-table`)]));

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
}

// Each of these redraws one of the tables by product.
const productLists = ["gains", "ratios"].filter((name) => byId(`${name}-by-product`)).map((name) => {
  const table = new Table(`${name}-by-product`, { pageSize: 10, printed: 500, onPick: pickProduct });
  const search = byId(`${name}-search`);
  return (search.oninput = () => {
    const words = wordsIn(search);
    const text = (row) => [row.product, productName(row.product), row.rival ?? row.method].join(" ").toLowerCase();
    const rows = chosen(data[name], ["level", "horizon", "quantile"]).filter((row) => row.product !== null);
    table.show(rows.filter((row) => words.every((word) => text(row).includes(word))));
  });
});

async function update() {
  narrowMenus();
  const [product, level, horizon, quantile] = Object.values(menus).map(choice);
  byId("selection").textContent =
    `${productName(product) ?? "All products"} ${level === "total" ? "in total" : `by ${level}`}, ${counted(horizon, "week")} ahead, quantile ${number(quantile)}.`;
  const ratios = chosen(data.ratios);
  tables.gain?.show(chosen(data.gains, ["product", "horizon", "quantile"]));
  tables.ratio.show(ratios);
  tables.accuracy.show(ratios);
  tables.miss.show(chosen(data.misses));
  for (const redraw of productLists) redraw();
  const charts = [byId("ratio-chart") && plotRatios(ratios)];
  if (product === null || data.charted.includes(product)) {
    charts.push(plotWeekly(chosen(data.weekly), ratios), plotCalibration(chosen(data.calibration, ["product", "level", "horizon"]), data.probabilities));
  } else {
    for (const id of ["weekly-chart", "calibration-chart"]) blank(id, "This product's charts and misses are left out, to keep the page small.");
  }
  await Promise.all(charts);
}

function pickProduct({ product }) {
  choose(menus.product, product);
  update();
  menus.product.focus({ preventScroll: true });
  byId("selection").scrollIntoView();
}

const products = distinct(data.ratios, "product").filter((product) => product !== null);
offer(menus.product, products.sort((a, b) => byName(productName(a), productName(b))), { everything: "All products", label: productName });
for (const [key, value] of Object.entries(data.cell)) offer(menus[key], [value]);
menus.product.form.onchange = update;
await update();
