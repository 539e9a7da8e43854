import numpy as np
import pytest

from casp.errors import InputError
from casp.ordering.adjustments import adjust, adjustment_sums, needs_sums
from schemas.outputs import check_table
from tests.ordering.support import inputs_of, outlook_of, tables_of, week

MEANS = {("tea", "s1"): 10, ("tea", "s2"): 30, ("cocoa", "s1"): 60, ("oil", "s1"): 0}
PRODUCTS = [{"product": name, "category": "drinks" if name != "oil" else "cooking"} for name in ("tea", "cocoa", "oil")]


def inputs_with(*rows):
    rows = [{"week": week(1), "who": "buying", "why": "a fair"} | row for row in rows]
    return inputs_of(outlook_of(MEANS), products=PRODUCTS, adjustments=rows)


def test_a_fixed_amount_is_the_forecast_and_both_numbers_are_kept():
    inputs = inputs_with({"product": "tea", "store": "s1", "units": 500, "week": week(-1), "last_week": week(2)})
    outlook, table = adjust(outlook_of(MEANS), inputs)
    assert outlook.demand.mean[0, :3].tolist() == [500, 500, 10]
    assert outlook.demand.mean[-1, :3].tolist() == [530, 530, 40]
    assert check_table("adjustments", table).select("week", "unadjusted_mean", "mean", "change", "who").rows() == [
        (week(n), 10, 500, "500 a week", "buying") for n in (1, 2)
    ]


def test_the_most_specific_adjustment_rules():
    inputs = inputs_with(
        {"percent": -50}, {"category": "drinks", "percent": 10}, {"product": "tea", "store": "s2", "percent": 100}
    )
    np.testing.assert_allclose(adjust(outlook_of(MEANS), inputs)[0].demand.mean[:3, 0], [11, 60, 66])


def test_a_fixed_amount_for_a_category_is_shared_across_batches():
    inputs = inputs_with({"category": "drinks", "chain": "north", "units": 500})
    batches = [outlook_of(dict(list(MEANS.items())[part])) for part in (slice(2), slice(2, None))]
    assert needs_sums(inputs)
    sums = sum(adjustment_sums(batch, inputs) for batch in batches)
    assert [adjust(batch, inputs, sums)[0].demand.mean[:2, 0].tolist() for batch in batches] == [[50, 150], [300, 0]]


def test_a_fixed_amount_is_not_heaped_on_what_another_adjustment_leaves():
    inputs = inputs_with({"category": "drinks", "units": 500}, {"product": "cocoa", "percent": 100})
    np.testing.assert_allclose(adjust(outlook_of(MEANS), inputs)[0].demand.mean[:3, 0], [50, 150, 120])


def test_what_a_planner_asks_for_is_ordered_and_not_held():
    outlook, _ = adjust(
        outlook_of(MEANS), inputs_with({"product": "oil", "units": 200}, {"product": "cocoa", "units": 900})
    )
    stock = [{"store": "s1", "product": product, "on_hand": 0} for product in ("oil", "cocoa")]
    lines = tables_of(outlook, {"stock": stock}, service_level=0.5).order_lines
    assert lines.select("units", "held").rows() == [(900, None), (200, None)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"units": 5, "percent": 5}, "units or a percent"),
        ({"units": 5, "last_week": week(0)}, "last_week before"),
        ({"units": 5, "why": None}, "why is empty"),
        ({"units": 5, "category": "drink"}, "no category"),
    ],
)
def test_an_unclear_adjustment_is_refused(row, message):
    with pytest.raises(InputError, match=message):
        inputs_with(row)
