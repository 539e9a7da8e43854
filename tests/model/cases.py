"""Simulated sales whose right forecast is plain. Each case returns (holds, "expected ...; got ...")."""

from datetime import date, timedelta

import numpy as np
import polars as pl

import casp

CASES = {}
STORES = 12
JUNE = date(2025, 6, 2)


def case(function):
    CASES[function.__name__] = function
    return function


def seeded(seed):
    return np.random.default_rng(seed)


def calendar(first_forecast, past, ahead=13):
    """`past` weeks of history, then `ahead` weeks from `first_forecast`."""
    return [first_forecast + timedelta(weeks=week) for week in range(-past, ahead)]


def frame(weeks, units, product="P", **drivers):
    """`units` is (weeks, stores), and NaN is an absent row. A driver is by week, or by week and store."""
    units = np.asarray(units, float)
    count, stores = units.shape
    columns = {
        "week": pl.Series([week for week in weeks[:count] for _ in range(stores)]),
        "store": [f"S{store:02}" for store in range(stores)] * count,
        "product": [product] * units.size,
        "units": units.ravel(),
    }
    for name, values in drivers.items():
        values = np.asarray(values, float)[:count].reshape(count, -1)
        columns[name] = pl.Series(np.broadcast_to(values, units.shape).ravel()).fill_nan(None)
    return pl.DataFrame(columns).filter(pl.col("units").is_not_nan())


def draw(rng, mean, stores=STORES):
    """Poisson sales with 5% extra noise, for a mean by week."""
    mean = np.asarray(mean, float).reshape(len(mean), -1) * np.ones(stores)
    return rng.poisson(mean * rng.gamma(400, 1 / 400, mean.shape)).astype(float)


def staple(rng, weeks, count, stores=STORES):
    """Another product, which shows that the stores are open."""
    return frame(weeks, draw(rng, np.full(count, 80), stores), "Staple")


def by_week(tables, column="mean", unit=None, product="P", horizon=None):
    """The stores' average forecast for each week ahead. A store without a forecast counts as 0."""
    rows = tables.forecasts.filter(level="store", product=product)
    rows = rows.filter(unit=unit) if unit else rows
    found = dict(rows.group_by("horizon").agg(pl.col(column).sum()).iter_rows())
    stores = 1 if unit else max(tables.forecasts.filter(level="store")["unit"].n_unique(), 1)
    return np.array([found.get(h, 0.0) / stores for h in range(1, (horizon or tables.forecasts["horizon"].max()) + 1)])


def show(values):
    return "/".join(f"{value:.4g}" if abs(value) < 1 else f"{value:.1f}" for value in np.atleast_1d(values))


def near(expected, got, share, what="mean per store", slack=0.0):
    holds = bool(np.all(np.abs(np.asarray(got) - expected) <= share * np.abs(expected) + slack))
    margin = f"±{share:.0%}" + (f" ±{slack:g}" if slack else "")
    return holds, f"{what}: expected {show(expected)} ({margin}); got {show(got)}"


def both(*results):
    return all(holds for holds, _ in results), " | ".join(line for _, line in results)


def days_from(weeks, feasts):
    """For each week, the days from the nearest feast to its first day."""
    return np.array([min(((week - feast).days for feast in feasts), key=abs) for week in weeks])


def _summer_only(seed, first_forecast, written, horizon=4):
    """Sells from ISO week 19 to 36, up to 120 a store, and nothing otherwise. Three years of history."""
    rng, weeks = seeded(seed), calendar(first_forecast, 160)
    number = np.array([week.isocalendar().week for week in weeks])
    mean = np.where((number >= 19) & (number <= 36), 120 * np.sin(np.pi * (number - 18) / 19), 0)
    units = draw(rng, mean[:160])
    units = units if written else np.where(units > 0, units, np.nan)
    tables = casp.forecast(
        pl.concat([frame(weeks, units), staple(rng, weeks, 160)]), horizon=horizon, lead_time=horizon
    )
    return mean[160 : 160 + horizon], tables


@case
def season_opens():
    """Zeros are written out of season; the season starts next week, as in three past years."""
    expected, tables = _summer_only(20, date(2025, 5, 5), True)
    order = tables.orders.filter(level="total", product="P")["order_up_to"].sum()
    holds, line = near(expected, by_week(tables), 0.3, slack=5)
    return holds, f"{line}; 4-week total order {order:.0f} against demand {expected.sum() * STORES:.0f}"


@case
def season_closes():
    """The season has just ended, as in three past years."""
    expected, tables = _summer_only(22, date(2025, 9, 8), True)
    return near(expected, by_week(tables), 0, slack=5)


def _shock(seed, first_forecast, past, lifts):
    weeks = calendar(first_forecast, past)
    mean = np.full(len(weeks), 100.0)
    start = weeks.index(date(2020, 3, 9))
    mean[start : start + len(lifts)] *= lifts
    return casp.forecast(frame(weeks, draw(seeded(seed), mean[:past])), horizon=4)


@case
def panic_buying_echo():
    """Four weeks of panic buying last March, and none in the two Marches before."""
    tables = _shock(25, date(2021, 3, 8), 170, [2.5, 4, 3, 1.5])
    holds, line = near(np.full(4, 100), by_week(tables), 0.15)
    return holds, f"{line}; q95 {show(by_week(tables, 'forecast'))} against about 119"


@case
def level_shift():
    """Four weeks after every store's sales tripled, or fell to a third."""
    results = []
    for after in (300, 33):
        mean = np.r_[np.full(126, 100), np.full(4, after)]
        got = by_week(casp.forecast(frame(calendar(JUNE, 130), draw(seeded(34), mean)), horizon=8))
        results.append(near(after, got[[0, 3, 7]], 0.15, "weeks 1, 4, 8"))
    return both(*results)


def _feast(seed, feasts, first_forecast, lift, past=200, **options):
    weeks = calendar(first_forecast, past)
    mean = 100 * lift(days_from(weeks, feasts))
    tables = casp.forecast(frame(weeks, draw(seeded(seed), mean[:past])), horizon=4, **options)
    return near(mean[past : past + 4], by_week(tables), 0.2)


def _days_before(first, last, times):
    """`times` the usual sales on each day from `first` to `last` days before the feast."""
    return lambda days: np.mean([np.where((days + d >= -first) & (days + d <= -last), times, 1) for d in range(7)], 0)


EIDS = [date(2021, 5, 13), date(2022, 5, 2), date(2023, 4, 21), date(2024, 4, 10), date(2025, 3, 30)]


@case
def ramadan_country():
    """Double for the 30 days before Eid; Ramadan starts on 1 March 2025."""
    return _feast(29, EIDS, date(2025, 2, 24), _days_before(29, 1, 2.0), past=208, country="SA")


@case
def fortnightly_pay():
    """Every store sells 140 and 60 in turn."""
    mean = np.where(np.arange(134) % 2, 60.0, 140.0)
    tables = casp.forecast(frame(calendar(JUNE, 130), draw(seeded(32), mean[:130])), horizon=4)
    return near(mean[130:], by_week(tables), 0.2)


def _planned(weeks, units, horizon=1, others=(), **drivers):
    past = len(units)
    plan = pl.DataFrame(
        {"week": weeks[past : past + horizon]}
        | {k: np.asarray(v, float)[past : past + horizon] for k, v in drivers.items()}
    )
    sales = pl.concat([frame(weeks, units, **drivers), *others])
    return casp.forecast(sales, drivers=list(drivers), plan=plan, horizon=horizon)


@case
def price_far_outside_history():
    """The price has barely moved, sales were by chance low when it was lower, and now it is up 32%."""
    price, mean = np.full(105, 19.9), np.full(104, 100.0)
    price[[20, 55, 90]], mean[[20, 55, 90]], price[104] = 19.8, 70, 26.3
    got = by_week(_planned(calendar(JUNE, 104), draw(seeded(40), mean), price=price))[0]
    return 40 <= got <= 110, f"mean per store: expected 40 to 110; got {got:.1f}"


@case
def permanent_price_rise():
    """Elasticity -2, seen in deals; the regular price rises 20% next week, or did 3 weeks ago."""
    results = []
    for since in (130, 127):
        rng = seeded(41)
        price = np.where(rng.random(134) < 0.2, rng.uniform(0.7, 0.9, 134), 1.0)
        price[122:], price[since:] = 1, 1.2
        mean = 100 * price**-2
        got = by_week(_planned(calendar(JUNE, 130), draw(rng, mean[:130]), 4, price=4 * price))
        results.append(near(mean[130:], got, 0.12))
    return both(*results)


def _promoted_others(rng, weeks, count=6):
    deals = [rng.random(104) < 0.2 for _ in range(count)]
    return [frame(weeks, draw(rng, 100 + 100 * deal), f"Other {n}", deal=deal) for n, deal in enumerate(deals)]


@case
def first_promotion_alone():
    """No deal anywhere in the history. The lift is unknown: say so, or widen the spread."""
    weeks, units = calendar(JUNE, 104), draw(seeded(44), np.full(104, 100))
    on, off = (_planned(weeks, units, deal=(np.arange(105) == 104) * deal) for deal in (1, 0))
    notes = [str(row) for row in on.notes.rows() if row not in off.notes.rows()]
    with_deal, without = by_week(on, "forecast")[0], by_week(off, "forecast")[0]
    return bool(notes) or with_deal > 1.15 * without, (
        f"expected a note, or q95 15% higher; got q95 {with_deal:.1f} with it, {without:.1f} without, notes {notes}"
    )


@case
def constant_then_promotion():
    """Always exactly 24; a deal, which doubles others, is planned."""
    rng, weeks = seeded(45), calendar(JUNE, 104)
    tables = _planned(
        weeks, np.full((104, STORES), 24), others=_promoted_others(rng, weeks), deal=np.arange(105) == 104
    )
    got = by_week(tables, "forecast")[0]
    return got > 30, f"q95 per store: expected over 30; got {got:.1f}"


@case
def post_promotion_dip():
    """A deal triples sales; the next two weeks are at 60% and 80%."""
    rng, deal = seeded(46), np.zeros(134)
    deal[[week for week in np.cumsum(rng.integers(5, 12, 30)) if week < 126] + [130]] = 1
    mean = 100 * (1 + 2 * deal) * (1 - 0.4 * np.roll(deal, 1)) * (1 - 0.2 * np.roll(deal, 2))
    return near(mean[130:], by_week(_planned(calendar(JUNE, 130), draw(rng, mean[:130]), 4, deal=deal)), 0.15)


def _weather(seed, usual, planned):
    rng, weeks = seeded(seed), calendar(date(2025, 7, 7), 156)
    normal = usual + 10 * np.cos(2 * np.pi * np.arange(-156, 2) / 52.18)
    heat = normal + np.r_[rng.normal(0, 3, 156), 6, -4]
    mean = 100 * np.exp(0.06 * (heat - usual))
    units = draw(rng, mean[:156])
    if planned:
        return near(mean[156:], by_week(_planned(weeks, units, 2, heat=heat)), 0.12, f"around {usual}°")
    got = by_week(casp.forecast(frame(weeks, units, heat=heat), drivers=["heat"], horizon=2))
    return near(100 * np.exp(0.06 * (normal[156:] - usual) + 0.016), got, 0.2, f"around {usual}°")


@case
def temperature_planned():
    """6% more for each degree; a hot week and a cool one are forecast."""
    return both(*(_weather(48, usual, True) for usual in (5, 15, 60)))


@case
def stock_out_in_progress():
    """Every store wrote zeros for the last 1, 2 or 3 weeks. The order must refill the shelf."""
    got = [
        by_week(
            casp.forecast(frame(calendar(JUNE, 104), draw(seeded(54), np.r_[np.full(104 - n, 100), np.zeros(n)]))),
            "forecast",
        )[0]
        for n in (1, 2, 3)
    ]
    return min(got) >= 100, f"q95 per store: expected 100 or more each; got {show(got)}"


@case
def slow_seller():
    """0.1 a week in each of 80 stores, all along, with 40, 52 and 104 weeks of history."""
    got = []
    for past in (40, 52, 104):
        rng, weeks = seeded(60), calendar(JUNE, past)
        sales = pl.concat([frame(weeks, rng.poisson(0.1, (past, 80))), staple(rng, weeks, past, 80)])
        got.append(by_week(casp.forecast(sales.filter(pl.col("units") > 0)))[0])
    return near(np.full(3, 0.1), got, 0.25)


def _priced(rng, weeks, product, cut=0.75):
    price = np.where(rng.random(len(weeks)) < 0.2, cut, 1.0)
    return frame(weeks, draw(rng, 100 * price**-2.5), product, price=3 * price, deal=price < 1)


@case
def first_week_of_a_launch():
    """One week of sales, about 100 a store, beside products with prices and deals. There is no plan."""
    rng, weeks = seeded(61), calendar(JUNE, 104, 0)
    new = frame(weeks[-1:], draw(rng, [100]), price=[3.0], deal=[0])
    tables = casp.forecast(
        pl.concat([new, *(_priced(rng, weeks, f"Other {n}") for n in range(4))]), drivers=["price", "deal"]
    )
    mean, high = by_week(tables)[0], by_week(tables, "forecast")[0]
    return (
        70 <= mean <= 160 and high <= 400,
        f"expected a mean of 70 to 160 and q95 under 400; got {mean:.0f} and {high:.0f}",
    )


@case
def withdrawn_everywhere():
    """Sold 100 a week in each of 40 stores, and then nothing in any of them for five weeks, while they traded."""
    rng, weeks = seeded(62), calendar(JUNE, 104)
    sales = pl.concat([frame(weeks, draw(rng, np.full(99, 100), 40)), staple(rng, weeks, 104, 40)])
    tables = casp.forecast(sales)
    got, flags = by_week(tables, horizon=1)[0], tables.flags.filter(product="P").height
    return (
        got <= 25 or flags > 0,
        f"expected a mean under 25, or a flag for the planner; got {got:.0f} and {flags} flags",
    )


@case
def closed_store_with_a_slow_seller():
    """A store has reported nothing for 14 weeks."""
    rng, weeks = seeded(63), calendar(JUNE, 104)
    sales = pl.concat([frame(weeks, rng.poisson(0.3, (104, STORES))), staple(rng, weeks, 104)]).filter(
        pl.col("units") > 0
    )
    sales = sales.filter((pl.col("store") != "S00") | (pl.col("week") < weeks[90]))
    got = casp.forecast(sales, lead_time=3).orders.filter(unit="S00")["order_up_to"].sum()
    return got == 0, f"expected no order; got {got}"


@case
def sold_out():
    """Sales went from 100 to 200 eight weeks ago, and have emptied the shelf ever since. Demand is at least 200."""
    weeks = calendar(JUNE, 104)
    sales = frame(weeks, draw(seeded(65), np.r_[np.full(96, 100), np.full(8, 200)]))
    got = by_week(casp.forecast(sales.with_columns(out_of_stock=pl.col("week") >= weeks[96])))[0]
    return got >= 185, f"mean per store: expected 185 or more; got {got:.0f}"


@case
def plan_with_one_week():
    """The plan lists a deal next week and nothing after. The two-week order must agree with the weekly forecasts."""
    weeks = calendar(JUNE, 156)
    plan = pl.DataFrame({"week": weeks[156:157], "price": 1.5, "deal": 1})
    sales = _priced(seeded(66), weeks[:156], "P", cut=0.5)
    tables = casp.forecast(sales, drivers=["price", "deal"], plan=plan, horizon=2, lead_time=2)
    order, weekly = tables.orders.filter(level="total"), tables.forecasts.filter(level="total")
    level, most = order["order_up_to"][0], weekly["forecast"].sum()
    return both(
        near(weekly["mean"].sum(), order["mean"][0], 0.02, "mean"),
        (level <= 1.02 * most, f"level {level:.0f}, weekly q95s {most:.0f}"),
    )


@case
def order_of_drivers():
    """Six flags; the last two together triple sales. The order in which they are named must not matter."""
    rng, weeks = seeded(67), calendar(JUNE, 156)
    flags = {name: np.r_[rng.random(156) < 0.3, name in "ef"] for name in "abcdef"}
    units = draw(rng, 100 + 200 * (flags["e"] & flags["f"])[:156])
    one, other = (by_week(_planned(weeks, units, **dict(order(flags.items()))))[0] for order in (list, reversed))
    return near(one, other, 0.001)
