const { ours, rivals } = await unpackData("data");
const levels = [...document.querySelectorAll("#levels input")];

function describe(row) {
  const value = row.stock_value === null ? "" : ` (${spell(row.stock_value, "money")} at cost)`;
  const range = row.fill_rate_low === null ? "" : ` (${share(row.fill_rate_low)} to ${share(row.fill_rate_high)})`;
  return `<b>${row.label}</b><br>Demand met ${share(row.fill_rate)}${range}<br>Mean stock ${number(row.mean_stock)} units${value}`;
}

const curve = (name, rows, color, more) => ({
  name, x: rows.map((row) => row.mean_stock), y: rows.map((row) => row.fill_rate), customdata: rows.map((row) => ours.indexOf(row)),
  mode: "lines+markers+text", text: rows.map((row) => row.label), textfont: { color, size: 11 }, cliponaxis: false,
  line: { color, width: 2 }, marker: { color, size: 8 }, hoverinfo: "text", hovertext: rows.map(describe), ...more,
});

function plotFrontier(chosen) {
  const [asSet, tried] = [true, false].map((wanted) => ours.filter((row) => (row.aim === "as set") === wanted));
  const stocks = ours.flatMap((row) => [row.mean_stock, row.rival_stock ?? 0]);
  // The moving average's smallest and largest covers would squeeze the rest into a corner.
  const [reach, floor] = [Math.max(...stocks), 1 - 2 * Math.max(...ours.map((row) => 1 - row.fill_rate))];
  const near = rivals.filter((_, i) => (rivals[i + 1]?.fill_rate ?? 1) >= floor && (i < 2 || rivals[i - 1].mean_stock <= reach || rivals[i - 1].fill_rate < floor));
  const labels = innerWidth < 600 && { mode: "lines+markers" };
  const saving = { type: "line", x0: chosen.mean_stock, x1: chosen.rival_stock, y0: chosen.fill_rate, y1: chosen.fill_rate, line: { color: INK, width: 1.5, dash: "dash" } };
  return plot("frontier-chart", [
    curve("Moving average", near, "#7d8996", { textposition: "bottom right", ...labels }),
    curve("CASP", tried, BLUE, { textposition: "top left", ...labels }),
    curve("As set", asSet, ORANGE, { mode: "markers", marker: { color: ORANGE, size: 10, symbol: "diamond" } }),
    curve("Chosen", [chosen], INK, { mode: "markers", marker: { color: INK, size: 20, symbol: "circle-open" }, showlegend: false }),
  ], {
    height: 420, showlegend: true, shapes: chosen.rival_stock === null ? [] : [saving],
    xaxis: { title: "Mean stock, in units", rangemode: "tozero", nticks: 8 }, yaxis: { title: "Share of demand met", tickformat: ".1~%" },
  });
}

function pickLevel(place) {
  levels[place].checked = true;
  document.querySelectorAll(".outcome").forEach((outcome, i) => (outcome.hidden = i !== place));
  return plotFrontier(ours[place]);
}

new Table("ours-table").show(ours);
new Table("rivals-table", { pageSize: 30 }).show(rivals);
byId("levels").onchange = ({ target }) => pickLevel(Number(target.value));
await pickLevel(0);
byId("frontier-chart").on("plotly_click", ({ points: [{ customdata: place }] }) => place >= 0 && pickLevel(place));
