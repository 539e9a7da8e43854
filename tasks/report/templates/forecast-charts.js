const MAX_SHRINKAGE_BARS = 40;

function plotFan(line, { past, coming }) {
  const numbers = line.map((text) => (text === "" ? null : Number(text)));
  const first = Math.max(numbers.findIndex((value) => value !== null), innerWidth < 600 ? past.length - 26 : 0);
  const [weeks, sales] = [past, numbers].map((values) => values.slice(first, past.length));
  const [q05, q25, q50, q75, q95] = [0, 1, 2, 3, 4].map((i) => numbers.slice(past.length).slice(i * coming.length, (i + 1) * coming.length));
  // Several weeks make a fan that opens from the last sales; a single week would be a sliver, so it is a bar.
  const [startWeek, start] = coming.length === 1 || sales.at(-1) == null ? [[], []] : [weeks.slice(-1), sales.slice(-1)];
  const x = [...startWeek, ...coming];
  const band = (name, low, high, color) => ({
    name, x: [...x, ...x.toReversed()], y: [...start, ...high, ...[...start, ...low].toReversed()], mode: "lines", hoverinfo: "skip",
    ...(coming.length === 1 ? { line: { color, width: 16 } } : { line: { width: 0 }, fill: "toself", fillcolor: color }),
  });
  const ranges = coming.map((_, i) => `${spell(q05[i])} to ${spell(q95[i])}`);
  if (q05[0] < q95[0]) byId("outlook-text").append(` In the week of ${day(coming[0])}, there is a 90% chance of selling ${ranges[0]} units.`);
  plot("fan-chart", [
    {
      name: "Sales", x: weeks, y: sales, mode: "lines+markers", line: { color: INK, width: 1.5 }, marker: { size: 3 },
      hoverinfo: "text", hovertext: weeks.map((week, i) => `${day(week)}<br>Sold <b>${spell(sales[i])}</b>`),
    },
    band("90% range", q05, q95, "rgba(31,95,158,.2)"),
    band("50% range", q25, q75, "rgba(31,95,158,.35)"),
    {
      name: "Median", x: coming, y: q50, mode: "lines+markers", line: { color: BLUE, width: 2 }, hoverinfo: "text",
      hovertext: coming.map((week, i) => `${day(week)}<br>Forecast <b>${spell(q50[i])}</b><br>90% range ${ranges[i]}`),
    },
  ], {
    height: 340, showlegend: true, shapes: [rule("x", past.at(-1))], xaxis: weekAxis([...weeks, ...coming]),
    yaxis: { title: "Units a week", rangemode: "tozero" },
  });
}

function plotWhy(row) {
  const explained = row.base !== null;
  // A part is no finer than the sum that it goes into.
  const decimals = Math.max(0, Math.min(4, 1 - Math.floor(Math.log10(Math.abs(row.mean)))));
  const steps = [
    ["Level", row.base, "absolute"],
    ["Season", row.season],
    ["Promotion", row.promotion],
    ["Shrinkage", row.shrinkage],
    ["Later weeks", explained ? row.later_weeks : null],
    ["Expected sales", row.mean, "absolute"],
    ["Safety stock", row.safety],
    ["Order up to", row.order_up_to, "absolute"],
  ].filter(([, value]) => value !== null).map(([name, value, measure]) => [name, measure ? value : Number(value.toFixed(decimals)), measure]);
  let reached = 0;
  const ends = steps.map(([, value, measure]) => (reached = measure ? value : reached + value));
  plot("why-chart", [{
    type: "waterfall", orientation: "h", y: positions(steps), x: steps.map(([, value]) => value),
    measure: steps.map(([, , measure]) => measure ?? "relative"),
    text: steps.map(([, value, measure]) => spell(value, measure ? "number" : "signed")),
    textposition: "outside", textfont: { color: INK }, cliponaxis: false, hoverinfo: "skip", width: 0.65,
    totals: { marker: { color: BLUE } }, increasing: { marker: { color: "#8fb4d9" } }, decreasing: { marker: { color: ORANGE } },
    connector: { line: { color: FAINT, width: 1 } },
  }], {
    height: 36 * steps.length + 16, margin: { l: 8, r: 64, t: 8, b: 8 },
    xaxis: { visible: false, range: [Math.min(0, ...ends), Math.max(...ends) || 1] },
    yaxis: rowAxis(steps.map(([name]) => name)),
  });
}

function plotSpectrum({ eigenvalues, thresholds, k }) {
  // Eigenvalues past the data's rank are rounding error, which would stretch a log scale out of use.
  const values = eigenvalues.filter((value) => value > eigenvalues[0] * 1e-6);
  if (!values.length) return blank("spectrum-chart", "There are no eigenvalues to show for this product.");
  const ranks = values.map((_, i) => i + 1);
  const dots = (name, color, from, to) => ({
    name, x: ranks.slice(from, to), y: values.slice(from, to), mode: "markers", marker: { color, size: 8 },
    hovertemplate: "Eigenvalue %{x}: %{y}<extra></extra>",
  });
  const spikes = k ?? 0;
  plot("spectrum-chart", [
    dots("Spikes", BLUE, 0, spikes),
    dots("Noise", FAINT, spikes),
    {
      name: "Threshold", x: ranks, y: thresholds.slice(0, ranks.length), mode: thresholds.length > 1 ? "lines" : "markers",
      line: { color: ORANGE, width: 1.5 }, hovertemplate: "Threshold %{y}<extra></extra>",
    },
  ], {
    height: 420, showlegend: true, shapes: [rule("x", spikes + 0.5)],
    annotations: [{ x: spikes + 0.5, y: 1, yref: "paper", text: `<b>K = ${spikes}</b>`, showarrow: false, xanchor: "left", xshift: 4, font: { color: INK } }],
    xaxis: { title: "Rank", showgrid: false, range: [0.2, values.length + 0.8], tickformat: "d", dtick: Math.ceil(values.length / 10) },
    yaxis: { title: "Eigenvalue (log scale)", ...logAxis(values) },
  });
}

function plotShrinkage(rows) {
  const known = rows.filter((row) => row.shrinkage_factor !== null).sort((a, b) => a.shrinkage_factor - b.shrinkage_factor);
  const bars = known.slice(0, MAX_SHRINKAGE_BARS);
  byId("shrinkage-text").textContent = known.length > bars.length ? `These are the ${bars.length} longest of ${number(known.length)}.` : "";
  if (!bars.length) return blank("shrinkage-chart", "There are no shrinkage factors to show for this product.");
  if (bars[0].shrinkage_factor === 1) return blank("shrinkage-chart", "Every shrinkage factor is 1 for this product: none is held back more than the rest.");
  plot("shrinkage-chart", [{
    type: "bar", orientation: "h", y: positions(bars), x: bars.map((row) => 1 - row.shrinkage_factor), marker: { color: BLUE }, width: 0.65,
    hoverinfo: "text", hovertext: bars.map((row) => `${asText(row.unit)}<br>Factor <b>${number(row.shrinkage_factor)}</b>`),
  }], {
    height: 56 + bars.length * (bars.length > 12 ? 14 : 27),
    xaxis: { title: "1 − shrinkage factor", rangemode: "tozero", nticks: 6 },
    yaxis: { ...rowAxis(bars.map((row) => row.unit)), tickfont: { size: 11 } },
  });
}
