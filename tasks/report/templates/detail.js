// One product or category in one place: the forecast report's side sheet, and the whole of a pair's page.
const productTitle = (product) => catalogue.get(product)?.name ?? withKind("product", product);

function subject(row) {
  const { name, category, supplier } = catalogue.get(row.product) ?? {};
  return [placeName(row), name && row.product, category && withKind("category", category), supplier && withKind("supplier", supplier)].filter(Boolean).join(" · ");
}

function showSections(...shown) {
  for (const name of ["command", "sales", "why", "stock", "weeks"]) byId(`detail-${name}`).hidden = !shown.includes(name);
}

function showTiles(tiles) {
  byId("detail-tiles").replaceChildren(...tiles.filter((tile) => tile && tile[1] != null).map(([label, figure, note]) =>
    element("div", {}, element("dt", {}, label), element("dd", {}, number(figure)), element("dd", {}, note)),
  ));
}

// `row` is a series, or a row of the orders table, which has fewer figures.
function showFigures(row, lines) {
  const isOwn = row.level === "store" || row.on_hand != null;
  const arrival = row.arrival_week && row.order_units ? `, for the week of ${day(row.arrival_week)}` : "";
  showTiles([
    row.order_units == null
      ? ["Order up to", row.order_up_to, "units, on hand or on its way"]
      : [isOwn ? "Order" : "The stores order", row.order_units, `units${row.value ? ` costing ${spell(row.value, "money")}` : ""}${arrival}`],
    ["Expected sales", row.mean, row.lead_time ? `units in ${counted(row.lead_time, "week")}` : "units"],
    ["On hand", row.on_hand, row.on_order ? `units, and ${number(row.on_order)} on order` : "units, and none on order"],
  ]);
  const isAbout = (line) =>
    (line.product ?? row.product) === row.product &&
    ((line.level === row.level && line.unit === row.unit) || (row.level === "store" && line.stores?.includes(row.unit)));
  const scope = ({ unit, where, stores }) => (where === unit ? "" : `In ${where}${stores && row.level === "total" ? ` (${stores.join(", ")})` : ""}: `);
  const alerts = lines.filter(isAbout).map((line) => [line.kind, scope(line) + line.text]);
  if (row.mean === null) alerts.unshift(["none", "This run has no forecast and no order for it."]);
  if (row.status === "fallback") alerts.push(["none", "This is a simple fallback forecast, as the model could not be fitted."]);
  const leads = { held: "Held.", short: "Likely to run out.", surplus: "Overstock.", launches: "Launch.", adjusted: "Adjusted.", misses: "Last week:", changes: "Change:" };
  byId("detail-alerts").replaceChildren(...alerts.map(([kind, text]) =>
    element("li", { className: kind }, element("strong", {}, leads[kind] ?? ""), ` ${text}`),
  ));
}

// `columns` holds [heading, a value for each week, format]. Those with no value are left out, and so are such weeks.
function showWeeks(weeks, columns) {
  const filled = columns.filter(([, values]) => values.some((value) => value !== null));
  const lines = weeks.flatMap((week, i) => filled.every(([, values]) => values[i] === null) ? [] : element("tr", {},
    element("td", { className: "day" }, day(week)),
    ...filled.map(([, values, kind]) => element("td", {}, spell(values[i], kind))),
  ));
  const headings = filled.map(([heading]) => element("th", { scope: "col" }, heading));
  byId("weeks-table").replaceChildren(
    element("thead", {}, element("tr", {}, element("th", { scope: "col", className: "day" }, "Week of"), ...headings)),
    element("tbody", {}, ...lines),
  );
}

async function showSeries(row, { past, coming, lines }) {
  const [hasOrder, hasFan, hasStock] = [[row.mean], row.q50, row.weekly_stock].map((values) => values.some((value) => value !== null));
  showSections("sales", hasOrder && "why", hasStock && "stock", hasFan && "weeks");
  showFigures(row, lines);
  if (hasOrder) showWhy(row);
  const rivals = Object.keys(row).filter((key) => key.startsWith("by ")).map((key) => `${spell(row[key])} ${key}`);
  byId("other-methods").textContent = rivals.length ? `Other methods would order up to ${rivals.join(", ")}.` : "";
  showWeeks(coming, [
    ["Middle forecast", row.q50],
    ["90% range", row.q05.map((low, i) => (low === null ? null : `${number(low)} to ${number(row.q95[i])}`)), "text"],
    ["Delivered", row.weekly_delivered],
    ["Stock at the end", row.weekly_stock],
    ["Chance of running out", row.weekly_run_out_chance, "chance"],
  ]);
  await Promise.all([plotSales(row, past, coming, fanTraces(row, coming)), hasStock && plotStock(row, coming)]);
}

async function showCategory(row, { past, coming }) {
  showSections("sales", "weeks");
  const high = `At most (${percent(row.quantile)})`;
  showTiles([["Sold last week", row.last_week, "units"], ["Expected next week", row.next_mean, "units"], [high, row.next_high, "units"]]);
  byId("detail-alerts").replaceChildren();
  showWeeks(coming, [["Expected sales", row.mean], [high, row.high]]);
  await plotSales(row, past, coming, categoryTraces(row, coming, high));
}

const shellWord = (text) => (/^[\w.:/@+=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function showCommand(row, { lines }) {
  showSections("command");
  showFigures(row, lines);
  const names = [row.unit, row.product];
  const guard = names.some((name) => name.startsWith("-")) ? ["--"] : [];
  byId("detail-command").querySelector("code").textContent =
    ["casp explain --run", document.body.dataset.run, ...guard, ...names.map(shellWord)].join(" ");
}
