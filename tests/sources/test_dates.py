"""Fiscal weeks, and times in other zones."""

from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from casp.errors import InputError
from tasks.sources import delimited
from tasks.sources.fiscal import FiscalYear
from tests.sources.support import MONDAY, learnt, open_sales, read

NRF = "2023=Sunday nearest 1 Feb 2023"
SUNDAY = MONDAY - timedelta(days=1)


def sales(header, *dates):
    return f"{header},store,units\n" + "".join(f"{day},a,1\n" for day in dates)


def days(read):
    return [row[0] for row in read[0]]


@pytest.mark.parametrize(
    ("rule", "starts"),
    [
        (NRF, {2017: "2017-01-29", 2018: "2018-02-04", 2023: "2023-01-29", 2024: "2024-02-04", 2025: "2025-02-02"}),
        ("2025=first Monday of October 2024", {2024: "2023-10-02", 2025: "2024-10-07"}),
        ("2023 = last sun in Feb 2023", {2020: "2020-02-23", 2021: "2021-02-28", 2032: "2032-02-29"}),
        ("2024=Monday nearest to 2024-04-01", {2023: "2023-04-03", 2025: "2025-03-31"}),
    ],
)
def test_when_a_fiscal_year_starts(rule, starts):
    assert {year: str(FiscalYear.parse(rule).week(year, 1)) for year in starts} == starts


def test_the_iso_rule_gives_every_iso_week():
    for day in (date(1970, 1, 5) + timedelta(weeks=number) for number in range(6700)):
        assert FiscalYear.parse("iso").week(*day.isocalendar()[:2]) == day


@pytest.mark.parametrize("rule", ["2023-01-29", "2023=Sunday nearest Feb 2023", "2023=Sunday nearest 1 Feb", "4-4-5"])
def test_a_rule_that_leaves_something_open_is_refused(read_text, rule):
    with pytest.raises(InputError, match="Sunday nearest 1 Feb 2024"):
        read_text(sales("week", MONDAY), fiscal_year=rule)


@pytest.mark.parametrize(
    ("header", "spelling"), [("Fiscal Week", "20{}{:02}"), ("week", "FY{} W{}"), ("FW", "20{}-{}")]
)
def test_fiscal_weeks_need_the_calendar_once(saved, header, spelling):
    path = saved(sales(header, *(spelling.format(*week) for week in [(23, 1), (23, 53), (24, 1), (24, 53)])))
    with pytest.raises(InputError, match="--fiscal-year"):
        read(path, columns=[f"week={header}"])
    rows, problems = read(path, learnt(path, columns=[f"week={header}"], fiscal_year=NRF))
    assert [row[0] for row in rows] == [date(2023, 1, 29), date(2024, 1, 28), date(2024, 2, 4)]
    assert [row for row, *_ in problems] == [5]


@pytest.mark.parametrize("time", ["2023-12-31T23:00:00Z", "2023-12-31 23:00:00+00", "31/12/2023 11:00 PM UTC"])
def test_a_time_in_utc_needs_the_shops_zone(read_text, time):
    with pytest.raises(InputError, match="--timezone"):
        read_text(sales("date", time))
    assert days(read_text(sales("date", time), timezone="Europe/Berlin")) == [MONDAY]
    assert days(read_text(sales("date", time), timezone="America/Chicago")) == [SUNDAY]


def test_midnights_are_dates_unless_other_times_follow(read_text, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 100)
    midnights = ["2024-01-01T00:00:00Z"] * 20
    assert days(read_text(sales("date", *midnights), timezone="America/Chicago")) == [MONDAY] * 20
    mixed = sales("date", *midnights, "2024-01-01T18:00:00Z")
    assert days(read_text(mixed, timezone="America/Chicago")) == [SUNDAY] * 20 + [MONDAY]


@pytest.mark.parametrize(
    ("zone", "shops", "day"), [("+05:30", None, MONDAY), ("UTC", "Asia/Kolkata", MONDAY), ("+05:30", "UTC", SUNDAY)]
)
def test_a_typed_instant_takes_the_shops_zone_or_else_its_own(tmp_path, zone, shops, day):
    instant = int(datetime(2023, 12, 31, 20, tzinfo=UTC).timestamp())
    times = pa.array([instant * 10**9], pa.timestamp("ns", zone))
    pq.write_table(pa.table({"date": times, "store": ["a"], "units": [1]}), tmp_path / "a.parquet")
    assert days(read(tmp_path / "a.parquet", timezone=shops)) == [day]


def test_a_typed_time_beyond_all_calendars_is_a_bad_row(tmp_path):
    times = pa.array([2**62], pa.timestamp("us"))
    pq.write_table(pa.table({"date": times, "store": ["a"], "units": [1]}), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == ([], [(1, "date", "")])


def test_till_rows_keep_their_time_of_day(saved):
    times = {"2024-01-01 09:10": 33_000, "1 Jan 2024 12:00:05 AM": 5, "1/1/2024 1:30 pm": 48_600, "45292.75": 64_800}
    reader, _ = open_sales(saved(sales("date", *times)))
    [frame] = reader.read_all(list)
    assert frame.select("week", "second").rows() == [(MONDAY, second) for second in times.values()]
