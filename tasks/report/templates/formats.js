// How numbers and dates read; formats.py spells them the same way for readers without JavaScript.
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 4 });
const number = (value) => grouped.format(value + 0);
// A chance, with as many decimals as it takes not to read as certain or impossible.
function percent(value) {
  const nearestEnd = Math.min(value, 1 - value);
  const decimals = nearestEnd > 0 ? Math.max(1, -Math.floor(Math.log10(nearestEnd) + 1e-9) - 1) : 1;
  return `${(100 * value).toFixed(decimals + (nearestEnd < 0.01)).replace(/\.?0+$/, "")}%`;
}

const tenths = new Intl.NumberFormat("en-US", { style: "percent", minimumFractionDigits: 1, signDisplay: "negative" }).format;
const share = (value) => (value > 0.999 && value < 1 ? percent : tenths)(value);
const signed = (format) => (value) => (value > 0 && format(value) !== format(0) ? "+" : "") + format(value);

function day(iso) {
  const [year, month, date] = iso.split("-").map(Number);
  return `${date} ${MONTHS[month - 1]} ${year}`;
}

const FORMATS = {
  text: String,
  product: String,
  amount: String,
  day,
  money: (value) => (value && Math.abs(value) < 10 ? value.toFixed(2) : number(Math.round(value))),
  chance: (value) => (value > 0.99 ? "over 99%" : value < 0.01 ? "under 1%" : `${Math.round(100 * value)}%`),
  number,
  signed: signed(number),
  percent,
  share,
  change: signed(tenths),
  ratio: (value) => value.toFixed(3),
};
const spell = (value, kind = "number") => (value === null ? "–" : FORMATS[kind](value));
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// A code says nothing by itself, whereas a name does.
const withKind = (kind, name) => (/\p{L}/u.test(name) ? name : `${capitalised(kind)} ${name}`);

function placeName({ level, unit }) {
  if (level === "total") return unit === level ? "All stores" : unit;
  return unit.toLowerCase().includes(level.toLowerCase()) ? unit : `${capitalised(level)} ${unit}`;
}
