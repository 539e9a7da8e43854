const PALETTE = [BLUE, ORANGE, GREEN, "#8a5aa8", "#b9a023", "#c2497a", "#3aa6c4", "#7a5a3c", "#7d8996", INK];
const colourOf = (method) => PALETTE[methods.indexOf(method) % PALETTE.length];
// Methods often differ by less than a line's width, so the first is drawn over the others.
const methodLine = (method) => ({
  name: asText(method), line: { color: colourOf(method), width: method === methods[0] ? 2.5 : 1.3 }, zorder: Number(method === methods[0]),
});

function plotRatios(all) {
  const rows = all.filter((row) => row.ratio > 0);
  if (!rows.length) return blank("ratio-chart", "There is no ratio to show.");
  const reach = (end) => rows.map((row) => (row[end] === null ? 0 : Math.abs(row[end] - row.ratio)));
  const ends = rows.flatMap((row) => [row.low ?? row.ratio, row.high ?? row.ratio]);
  const [low, high] = [Math.min(0.99, ...ends), Math.max(1.01, ...ends)];
  const scale = high > 3 * low ? Math.log10 : Number;
  const margin = 0.05 * (scale(high) - scale(low));
  return plot("ratio-chart", [{
    x: rows.map((row) => row.ratio), y: positions(rows), mode: "markers",
    marker: { size: 9, color: rows.map((row) => colourOf(row.method)) },
    error_x: { symmetric: false, array: reach("high"), arrayminus: reach("low"), color: MUTED, thickness: 1.2, width: 3 },
    hoverinfo: "text",
    hovertext: rows.map((row) => `${asText(row.method)} <b>${spell(row.ratio, "ratio")}</b><br>${spell(row.low, "ratio")} to ${spell(row.high, "ratio")}`),
  }], {
    height: 34 * rows.length + 84, margin: { l: 8, r: 12, t: 32, b: 52 }, shapes: [rule("x", 1)],
    xaxis: { title: "Loss ratio (lower is better)", range: [scale(low) - margin, scale(high) + margin], nticks: 6, ...(scale === Math.log10 && logAxis([low, high])) },
    yaxis: rowAxis(rows.map((row) => row.method)),
  });
}

const inMethodOrder = (rows) => [...groupBy(rows, "method")].sort(([a], [b]) => methods.indexOf(a) - methods.indexOf(b));

function plotWeekly(rows, ratios) {
  // One far worse method would flatten the others' lines.
  const losses = ratios.map((row) => row.loss).filter((loss) => loss !== null);
  const lopsided = Math.max(...losses) > 4 * Math.min(...losses) && rows.every((row) => row.loss > 0);
  return plot("weekly-chart", inMethodOrder(rows).map(([method, weeks]) => ({
    ...methodLine(method), x: weeks.map((row) => row.week), y: weeks.map((row) => row.loss),
    mode: weeks.length > 1 ? "lines" : "markers",
    hoverinfo: "text", hovertext: weeks.map((row) => `${asText(method)}, ${day(row.week)}<br>Loss <b>${spell(row.loss)}</b>`),
  })), {
    height: 340, showlegend: true, xaxis: weekAxis(distinct(rows, "week")),
    yaxis: lopsided ? { title: "Loss (log scale)", ...logAxis(rows.map((row) => row.loss)) } : { title: "Loss", rangemode: "tozero" },
  });
}

function plotCalibration(rows, probabilities) {
  if (!rows.length) return blank("calibration-chart", "There are no forecast distributions to check.");
  const axis = (title) => ({ title, tickformat: ".0%", range: [-0.02, 1.02], dtick: 0.25 });
  return plot("calibration-chart", inMethodOrder(rows).map(([method, [{ shares }]]) => ({
    ...methodLine(method), x: probabilities, y: shares, mode: "lines+markers", marker: { size: 4 },
    hoverinfo: "text",
    hovertext: shares.map((share, i) => `${asText(method)}<br>Stated ${percent(probabilities[i])}, seen <b>${percent(share)}</b>`),
  })), {
    height: 400, showlegend: true, shapes: [{ ...rule("x", 0), x1: 1, yref: "y" }],
    xaxis: axis("Stated chance"), yaxis: axis("Share of outcomes"),
  });
}
