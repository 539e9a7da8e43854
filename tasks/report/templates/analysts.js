// The forecast page's section for analysts, which is unpacked when it is first opened.
function plotSpectrum({ eigenvalues, thresholds, k }) {
  // Eigenvalues past the data's rank are rounding error, which would stretch a log scale out of use.
  const values = eigenvalues.filter((value) => value > eigenvalues[0] * 1e-6);
  if (!values.length) return blank("spectrum-chart", "This product has no eigenvalues of its own. One that sells in few stores borrows the pattern in which all move together.");
  const ranks = values.map((_, i) => i + 1);
  const dots = (name, color, from, to) => ({
    name, x: ranks.slice(from, to), y: values.slice(from, to), mode: "markers", marker: { color, size: 8 },
    hovertemplate: "Eigenvalue %{x}: %{y}<extra></extra>",
  });
  const spikes = k ?? 0;
  return plot("spectrum-chart", [
    dots("Spikes", BLUE, 0, spikes),
    dots("Noise", FAINT, spikes),
    {
      name: "Threshold", x: ranks, y: thresholds.slice(0, ranks.length), mode: thresholds.length > 1 ? "lines" : "markers",
      line: { color: ORANGE, width: 1.5 }, hovertemplate: "Threshold %{y}<extra></extra>",
    },
  ], {
    height: 340, showlegend: true, shapes: [rule("x", spikes + 0.5)],
    annotations: [{ x: spikes + 0.5, y: 1, yref: "paper", text: `<b>K = ${spikes}</b>`, showarrow: false, xanchor: "left", xshift: 4, font: { color: INK } }],
    xaxis: { title: "Rank", showgrid: false, range: [0.2, values.length + 0.8], tickformat: "d", dtick: Math.ceil(values.length / 10) },
    yaxis: { title: "Eigenvalue (log scale)", ...logAxis(values) },
  });
}

function plotShrinkage({ places, factors }) {
  if (factors === null) return blank("shrinkage-chart", "There are no shrinkage factors to show for this product.");
  if (factors[0] === 1) return blank("shrinkage-chart", "Every shrinkage factor is 1 for this product: none is held back more than the rest.");
  return plot("shrinkage-chart", [{
    type: "bar", orientation: "h", y: positions(places), x: factors.map((factor) => 1 - factor), marker: { color: BLUE }, width: 0.65,
    hoverinfo: "text", hovertext: places.map((place, i) => `${asText(place)}<br>Factor <b>${number(factors[i])}</b>`),
  }], {
    height: 56 + places.length * (places.length > 12 ? 14 : 27),
    xaxis: { title: "1 − shrinkage factor", rangemode: "tozero", nticks: 6 },
    yaxis: { ...rowAxis(places), tickfont: { size: 11 } },
  });
}

function showModel(model) {
  const { product, status, k } = model;
  const fit = k === null ? "no patterns shared between stores were fitted" : `${counted(k, "pattern")} shared between stores`;
  byId("model-text").textContent = `${productName(product)}: ${status === "fallback" ? "a simple rule stands in for the model" : fit}`;
  if (model.eigenvalues !== null) return Promise.all([plotSpectrum(model), plotShrinkage(model)]);
  for (const id of ["spectrum-chart", "shrinkage-chart"]) blank(id, "To stay small, this page charts only the largest products. The warehouse has the rest.");
}

const analysts = byId("analysts").querySelector("details");
const loadModels = once(async () => ({ ...(await unpackData("models")), table: new Table("models-table", { pageSize: 8, onPick: showModel }) }));

async function showModels(fits) {
  if (!analysts.open) return;
  const { models, table } = await loadModels();
  const rows = models.filter(fits);
  table.show(rows);
  if (rows.length) await showModel(rows[0]);
}
