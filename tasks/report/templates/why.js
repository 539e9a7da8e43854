// "Why this number": the steps from ordinary sales to the order. Each subtotal is the sum of the figures printed above it.
const PARTS = [
  ["base", "Ordinary sales", "What ordinary weeks sell at present"],
  ["season", "Season", "The time of year and holidays"],
  ["promotion", "Prices and promotions", "As planned"],
  ["possible_promotions", "Possible promotions", "An allowance for weeks with no plan"],
  ["shrinkage", "Latest sales", "The part of the latest surprises that should last"],
  ["adjustment", "Planners' adjustments", ""],
];
const LIMITS = {
  "case size": "Whole cases",
  "minimum order": "Minimum order",
  "shelf life": "Shelf life",
  "end of sales": "End of sales",
  "not an order week": "Not an order week",
};
const tidy = (value) => Number(value.toFixed(4));

// Round `parts` as finely as `total` is printed, so that they add up to it: the largest remainders round up.
function apportion(parts, total) {
  const size = Math.max(Math.abs(total), ...parts.map(Math.abs)) || 1;
  const printed = String(total).split(".")[1]?.length ?? 0;
  const scale = 10 ** Math.min(4, Math.max(printed, 1 - Math.floor(Math.log10(size))));
  const rounded = parts.map((part) => Math.round(part * scale));
  const gap = Math.round(total * scale) - rounded.reduce((sum, part) => sum + part, 0);
  const remainder = (i) => (parts[i] * scale - rounded[i]) * Math.sign(gap);
  const movable = parts.map((_, i) => i).filter((i) => i === 0 || parts[i] !== 0).sort((a, b) => remainder(b) - remainder(a));
  movable.forEach((i, place) => (rounded[i] += Math.sign(gap) * Math.ceil((Math.abs(gap) - place) / movable.length)));
  return rounded.map((part) => part / scale);
}

function whySteps(row) {
  const steps = [];
  let reached = 0;
  const add = (name, amount, hint = "") => {
    if (!tidy(amount)) return;
    steps.push({ name, hint, amount: tidy(amount), from: reached, to: (reached = tidy(reached + amount)) });
  };
  const total = (name, amount, hint = "") => steps.push({ name, hint, amount, from: 0, to: (reached = amount), isTotal: true });

  if (row.base !== null) {
    apportion(PARTS.map(([key]) => row[key] ?? 0), row.mean).forEach((amount, i) => add(PARTS[i][1], amount, PARTS[i][2]));
  }
  total("Expected sales", row.mean, `In ${counted(row.lead_time, "week")}`);
  const chance = row.service_level === null ? "" : `To meet all demand ${percent(row.service_level)} of the time`;
  add(row.order_up_to < row.mean ? "Less than expected will do" : "Safety stock", row.order_up_to - row.mean, chance);
  total("Order up to", row.order_up_to);
  if (row.on_hand === null || row.order_units === null) return steps;

  add("On hand", -row.on_hand);
  add("On order", -row.on_order);
  add("Missed before the delivery", -Number((row.units_missed ?? 0).toFixed(row.mean >= 10 ? 0 : 1)), "Shoppers do not wait, so the order need not cover it");
  const needed = row.limited_by === null ? row.order_units : row.wanted_units;
  if (needed === 0 && reached < 0) add("More stock than is needed", -reached, "An order cannot be less than nothing");
  else add("Fit to the aim", needed - reached, "Weighs running out against what would be left over");
  if (needed !== row.order_units) {
    total("Needed", needed);
    add(LIMITS[row.limited_by], row.order_units - needed);
  }
  total(row.held === null ? "Order" : "Order, held", row.order_units, row.cases === row.order_units ? "" : counted(row.cases, "case"));
  return steps;
}

function showWhy(row) {
  const steps = whySteps(row);
  const ends = steps.flatMap(({ from, to }) => [from, to]);
  const [low, span] = [Math.min(...ends), Math.max(...ends) - Math.min(...ends) || 1];
  byId("why-table").tBodies[0].replaceChildren(...steps.map(({ name, hint, amount, from, to, isTotal }, i) => {
    const bar = element("span", { className: isTotal ? "whole" : amount < 0 ? "less" : "extra" });
    Object.assign(bar.style, { marginLeft: `${(100 * (Math.min(from, to) - low)) / span}%`, width: `${(100 * Math.abs(to - from)) / span}%` });
    return element("tr", { className: isTotal ? "total" : "" },
      element("th", { scope: "row" }, element("span", {}, name), element("small", {}, hint)),
      element("td", {}, spell(amount, isTotal || !i ? "number" : "signed")),
      element("td", { ariaHidden: "true" }, bar),
    );
  }));
}
