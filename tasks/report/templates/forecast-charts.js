const BAR_WIDTH = 0.72 * 7 * 24 * 3600 * 1000;
const PALE_BLUE = "#c9dcee", MID_BLUE = "#86afd6";

const weekBars = (name, weeks, heights, color, more) => ({
  type: "bar", name, x: weeks, y: heights, width: BAR_WIDTH, marker: { color }, hoverinfo: "skip", ...more,
});
const rangeBars = (name, weeks, lows, highs, color, more) =>
  weekBars(name, weeks, highs.map((high, i) => (high === null ? null : high - lows[i])), color, { base: lows, ...more });
const weekHover = (weeks, describe) => ({ hoverinfo: "text", hovertext: weeks.map((week, i) => `Week of ${day(week)}<br>${describe(i)}`) });
const forecastDots = (name, weeks, values, describe) => ({
  name, x: weeks, y: values, mode: "markers", marker: { color: BLUE, size: 7 }, cliponaxis: false, ...weekHover(weeks, describe),
});

const fanTraces = ({ q05, q25, q50, q75, q95 }, coming) => [
  rangeBars("90% range", coming, q05, q95, PALE_BLUE),
  rangeBars("50% range", coming, q25, q75, MID_BLUE),
  forecastDots("Middle forecast", coming, q50, (i) => `Forecast <b>${spell(q50[i])}</b><br>90% range ${spell(q05[i])} to ${spell(q95[i])}`),
];

const categoryTraces = ({ mean, high }, coming, highName) => [
  weekBars(highName, coming, high, PALE_BLUE),
  forecastDots("Expected", coming, mean, (i) => `Expected <b>${spell(mean[i])}</b><br>${highName} ${spell(high[i])}`),
];

function plotSales(row, past, coming, forecast) {
  const first = innerWidth < 600 ? past.length - 26 : 0;
  const [weeks, sales] = [past, row.sales].map((values) => values.slice(first));
  const empty = (row.out_of_stock ?? []).filter((place) => place >= first).map((place) => past[place]);
  const traces = [
    weekBars("Sales", weeks, sales, "#8794a3", weekHover(weeks, (i) => (sales[i] === null ? "No sales recorded" : `Sold <b>${spell(sales[i])}</b>`))),
    {
      name: "Out of stock", x: empty, y: empty.map(() => 0), mode: "markers", cliponaxis: false,
      marker: { color: ORANGE, size: 7, symbol: "square" }, ...weekHover(empty, () => "Out of stock"),
    },
    ...forecast,
  ].filter(({ y }) => y.some((value) => value !== null));
  if (!traces.length) return blank("sales-chart", "There are no sales in the last year.");
  const range = [Date.parse(weeks[0]) - BAR_WIDTH, Date.parse(coming.at(-1)) + BAR_WIDTH];
  return plot("sales-chart", traces, {
    height: 280, showlegend: true, barmode: "overlay", xaxis: { ...weekAxis(weeks), range },
    yaxis: { title: "Units a week", rangemode: "tozero" },
  });
}

function plotStock(row, coming) {
  const count = row.weekly_stock.findLastIndex((value) => value !== null) + 1;
  const weeks = ["Now", ...coming.slice(0, count).map((week) => day(week).slice(0, -5))];
  const [stock, low, high] = ["stock", "low", "high"].map((key) => [row.on_hand, ...row[`weekly_${key}`].slice(0, count)]);
  const delivered = [0, ...row.weekly_delivered.slice(0, count)];
  return plot("stock-chart", [
    {
      name: "90% range", x: [...weeks, ...weeks.toReversed()], y: [...high, ...low.toReversed()], mode: "lines",
      line: { width: 0 }, fill: "toself", fillcolor: "rgba(31,95,158,.16)", hoverinfo: "skip",
    },
    { type: "bar", name: "Delivered", x: weeks, y: delivered, width: 0.12, marker: { color: GREEN }, hovertemplate: "Delivered <b>%{y:,}</b><extra></extra>" },
    {
      name: "Expected stock", x: weeks, y: stock, mode: "lines+markers", line: { color: BLUE, width: 2 }, cliponaxis: false, hoverinfo: "text",
      hovertext: weeks.map((week, i) => `${week}: <b>${spell(stock[i])}</b><br>90% range ${spell(low[i])} to ${spell(high[i])}`),
    },
  ], { height: 220, showlegend: true, xaxis: { type: "category", showgrid: false }, yaxis: { title: "Units", rangemode: "tozero" } });
}
