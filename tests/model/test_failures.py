"""A fault of the program is logged with its traceback, and costs only the product and the method that it struck."""

import numpy as np
import polars as pl
import pytest

import casp
from casp.model.forecasting import BlockModel
from tests.model.support import forecast, noisy, rows, value

SALES = pl.concat([rows(noisy(40, 20, level=20)), rows(noisy(40, 20), "coffee"), rows(noisy(40, 20, seed=1), "jam")])


def fail_below(monkeypatch, level):
    def failing(self, *arguments, real=BlockModel.forecast):
        if np.nanmean(self.block.units, axis=0).min() < level:
            raise NameError("out of luck")
        return real(self, *arguments)

    monkeypatch.setattr(BlockModel, "forecast", failing)


def test_one_products_failure_gets_a_labelled_fallback_and_spares_the_rest(monkeypatch, caplog):
    healthy = forecast(SALES, quantiles=[0.5])
    fail_below(monkeypatch, 50)
    tables = casp.forecast(SALES, quantiles=[0.5])
    assert value(tables, "total", product="jam") == value(healthy, "total", product="jam")
    statuses = dict(tables.orders.select("product", "status").unique().iter_rows())
    assert statuses == {"tea": "fallback", "coffee": "ok", "jam": "ok"}
    assert tables.models.filter(product="tea")["message"].item() == "NameError: out of luck"
    assert value(tables, "total") == pytest.approx(400, rel=0.05)
    assert "in failing" in caplog.text


def test_a_failing_method_spares_the_others(monkeypatch):
    monkeypatch.setattr("casp.covariance.poet", lambda *_: 1 / 0)
    models = casp.forecast(SALES, methods=["casp", "poet"]).models
    assert dict(models.select("method", "status").unique().iter_rows()) == {"casp": "ok", "poet": "fallback"}


def test_the_run_fails_if_most_products_do(monkeypatch):
    fail_below(monkeypatch, 500)
    with pytest.raises(RuntimeError, match=r"(?s)most products.*NameError: out of luck"):
        casp.forecast(SALES)
