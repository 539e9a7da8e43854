// The look that all charts share.
const INK = "#1d2733", MUTED = "#5d6b7a", FAINT = "#b4bfca", RULE = "#e6eaee", BLUE = "#1f5f9e", ORANGE = "#c8641b", GREEN = "#2e8b6b";
const PRINT_WIDTH = 680;

function logAxis(values) {
  const span = Math.max(...values) / Math.min(...values);
  return { type: "log", minorloglabels: "complete", tickformat: ",~g", dtick: span > 1000 ? 1 : span > 6 ? "D2" : null };
}

// Left alone, an axis of a few weeks would be marked in hours.
const weekAxis = (weeks) => ({
  type: "date", showgrid: false, ticks: "outside", tickcolor: FAINT,
  ...(weeks.length <= 4 && { tickvals: weeks, ticktext: weeks.map(day) }),
});

// Starting the library takes longer than all the rest of a page, so it waits for the first chart.
const loadPlotly = once(async () => document.head.append(element("script", { textContent: await unpack("plotly") })));

// Plotly reads tags and entities in labels, so a name must be escaped to stay text.
const asText = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const asLabel = (name) => asText(name.length > 22 ? `${[...name].slice(0, 21).join("")}…` : name);

// A category axis would read "007" as a number and merge shortened names, so rows go by position.
const rowAxis = (names) => ({
  tickvals: names.map((_, i) => i),
  ticktext: names.map(asLabel),
  range: [names.length - 0.5, -0.5],
  showgrid: false,
  ticklabelstandoff: 6,
});
const positions = (rows) => rows.map((_, i) => i);
const rule = (axis, at) => {
  const across = axis === "x" ? "y" : "x";
  return {
    type: "line", line: { color: MUTED, width: 1, dash: "dot" },
    [`${axis}0`]: at, [`${axis}1`]: at, [`${across}ref`]: "paper", [`${across}0`]: 0, [`${across}1`]: 1,
  };
};

async function plot(id, traces, { xaxis, yaxis, ...layout }) {
  const chart = byId(id);
  const axis = ({ title, ...rest } = {}) => ({
    gridcolor: RULE, zeroline: false, automargin: true, fixedrange: true, separatethousands: true, exponentformat: "none",
    title: { text: title, standoff: 10, font: { size: 12 } }, ...rest,
  });
  if (chart.classList.contains("blank")) chart.replaceChildren();
  chart.classList.remove("blank");
  chart.style.height = `${layout.height}px`;
  await loadPlotly();
  await Plotly.react(chart, traces, {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: MUTED },
    margin: { l: 8, r: 12, t: 8, b: 8 },
    showlegend: false,
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal" },
    hoverlabel: { bgcolor: "#fff", bordercolor: FAINT, font: { color: INK } },
    xaxis: axis(xaxis),
    yaxis: axis(yaxis),
    ...layout,
  }, { displayModeBar: false, responsive: true });
}

function blank(id, reason) {
  const chart = byId(id);
  window.Plotly?.purge(chart);
  chart.classList.add("blank");
  chart.style.height = "";
  chart.textContent = reason;
}

// Paper is laid out before a chart could notice its new width.
function resizeCharts(width) {
  for (const chart of document.querySelectorAll(".js-plotly-plot")) {
    if (chart.offsetParent) Plotly.relayout(chart, { width, autosize: !width });
  }
}
addEventListener("beforeprint", () => resizeCharts(PRINT_WIDTH));
addEventListener("afterprint", () => resizeCharts(null));
