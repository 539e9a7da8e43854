"""Text files as people save them: each must read as the clean one does, or be refused with the cause."""

import gzip
import random
from datetime import date

import pytest

from casp.errors import InputError
from tasks.sources import delimited
from tasks.sources import text as text_files
from tests.sources.support import MONDAY, learnt, week

HEADER = "week,store,product,units\n"
BODY = "2024-01-01,007,Crème,1250\n2024-01-01,7,cola,2.5\n2024-01-08,NA,cola,-3\n"
CLEAN = HEADER + BODY
ROWS = [(week(0), "007", "Crème", 1250), (week(0), "7", "cola", 2.5), (week(1), "NA", "cola", -3)]

SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("2.5", "2,5").replace("1250", "1.250"),
    "thousands marks": CLEAN.replace("1250", '"1,250"'),
    "header case and spaces": " Week , STORE,Product ,Units\n" + BODY,
    "spaces after commas": CLEAN.replace(",", ", "),
    "title rows": "Weekly sales by store,,,\nPrinted 3 May\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "row of units": HEADER + ",,,pcs\n" + BODY,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "totals footer": CLEAN + "Total,,,1249.5\n",
    "unlabelled totals and a remark": CLEAN + ",,,1249.5\n\nExported by the till system\n",
    "subtotal": CLEAN.replace("2024-01-08", "2024-01-01,Total,,1252.5\n2024-01-08"),
    "header again": CLEAN.replace("2024-01-08", HEADER + "2024-01-08"),
    "separator ends each row": HEADER + BODY.replace("\n", ",\n"),
    "no last line break": CLEAN.rstrip(),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "protected zeros": CLEAN.replace("007", '="007"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
}


def with_units(values):
    return "week;store;units\n" + "".join(f"2024-01-01;a;{value}\n" for value in values)


def with_dates(values):
    return "week;store;units\n" + "".join(f"{value};a;1\n" for value in values)


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(read_text, form):
    assert read_text(SAVED_AS[form]) == (ROWS, [])


def test_gzip_is_read_and_a_cut_one_refused(read_text):
    packed = gzip.compress(CLEAN.replace(",", "\t").encode())
    assert read_text(packed, "sales.tsv.gz") == (ROWS, [])
    with pytest.raises(InputError, match="damaged, cut short"):
        read_text(packed[:-12], "sales.tsv.gz")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_long_file_keeps_its_accents(read_text, encoding):
    rows, _ = read_text((HEADER + "2024-01-01,é,€€€€,1\n" * 9000).encode(encoding))
    assert rows == [(MONDAY, "é", "€€€€", 1)] * 9000


def test_another_encoding_can_be_named(read_text):
    rows, _ = read_text((HEADER + "2024-01-01,東京,茶,1\n").encode("shift_jis"), encoding="shift_jis")
    assert rows == [(MONDAY, "東京", "茶", 1)]


def test_ids_stay_text_and_one_that_a_spreadsheet_rounded_is_a_problem(read_text):
    ids = ["007", "7", "7.0", "12345678901234567890", "12345678901234567891", "NA", "null", "=1+1", "'; drop table --"]
    rows, problems = read_text(HEADER + "".join(f"2024-01-01,a,{name},1\n" for name in [*ids, "1.11101E+11"]))
    assert [row[2] for row in rows] == ids
    assert problems == [(11, "product", "1.11101E+11")]


@pytest.mark.parametrize(
    "written",
    [
        {"$1.99": 1.99, "-$12.50": -12.5, "US$ 1,234.50": 1234.5, "(3.25)": -3.25, "4-": -4, "1e3": 1000},
        {"1,99 €": 1.99, "R$ 12,50": 12.5, "1.234": 1234, "1 234,5": 1234.5, "1.234.567": 1234567, "7 EUR": 7},
        {"1'234.5": 1234.5, "1,234": 1234, "12,34,567": 1234567, ".5": 0.5, "+2": 2},
    ],
)
def test_numbers_as_people_write_them(read_text, written):
    rows, problems = read_text(with_units(written))
    assert ([row[2] for row in rows], problems) == (list(written.values()), [])


def test_a_mark_that_could_be_either_is_refused_until_the_option_is_given(read_text):
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal"):
        read_text(with_units(["1.234", "5"]))
    assert read_text(with_units(["1.234"]), decimal="comma")[0][0][2] == 1234
    assert read_text(with_units(["1.234"]), decimal="point")[0][0][2] == 1.234


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%y", "%m/%d/%Y", "%m-%d-%y", "%d-%b-%y", "%B %d, %Y", "%a %d %b %Y"),
        *("%G-W%V", "%G%V", "%Y-%m-%d 00:00:00", "%Y-%m-%dT23:30:00-08:00", "%m/%d/%Y 12:00 AM"),
    ],
)
def test_usual_spellings_of_dates(read_text, spelling):
    weeks = [week(number) for number in range(-3, 6)]
    rows, problems = read_text(with_dates(day.strftime(spelling) for day in weeks))
    assert ([row[0] for row in rows], problems) == (weeks, [])


def test_iso_week_53_exists_in_2020_and_not_in_2021(read_text):
    rows, problems = read_text(with_dates(["2020-W52", "2020-W53", "2021-W01", "2021-W53"]))
    assert [row[0] for row in rows] == [date(2020, 12, 21), date(2020, 12, 28), date(2021, 1, 4)]
    assert problems == [(5, "week", "2021-W53")]


def test_day_and_month_that_cannot_be_told_apart_name_the_option(read_text):
    text = with_dates(["01/02/2024", "02/02/2024", "03/02/2024"])
    with pytest.raises(InputError, match=r"cannot be told apart in '01/02/2024'.*--date-order"):
        read_text(text)
    assert read_text(text, date_order="mdy")[0][0][0] == date(2024, 1, 2)


def test_a_mix_of_day_first_and_month_first_is_refused(read_text):
    with pytest.raises(InputError, match="mixes day-first and month-first"):
        read_text(with_dates(["13/01/2024", "14/01/2024", "15/01/2024", "01/16/2024", "01/17/2024"]))


def test_the_last_row_decides_the_format_of_the_first(read_text, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 200)
    rows, _ = read_text("date;store;units\n" + "01/02/2024;a;1.250\n" * 30 + "01/13/2024;a;0,5\n")
    assert rows == [(date(2024, 1, 2), "a", 1250)] * 30 + [(date(2024, 1, 13), "a", 0.5)]


def test_all_problems_are_found_at_once_even_if_pandera_is_switched_off(read_text, monkeypatch):
    monkeypatch.setenv("PANDERA_VALIDATION_ENABLED", "False")
    lines = ["2024-02-30,a,cola,lots,1", "2024-01-01,,cola,1,-2", "2024-01-01,a,cola,1,5,1", "2024-01-01,a,cola,1,"]
    rows, problems = read_text(
        "Title\nweek,store,product,Qty,price\n" + "\n".join(lines), columns=["units=qty"], drivers=["price"]
    )
    assert rows == [(MONDAY, "a", "cola", 1, None)]
    assert problems == [
        (3, "Qty", "lots"),
        (3, "week", "2024-02-30"),
        (4, "price", "-2"),
        (4, "store", ""),
        (5, None, None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (bytes(range(255, -1, -1)), "sales.csv "),
        ("week,shop,units\n2024-01-01,a,1\n", "no column for: store. Its columns are: week, shop, units"),
        ("week,store,UNITS,Units\n2024-01-01,a,1,2\n", "2 columns that could be units"),
        (HEADER + '2024-01-01,a,"cola,1\n' + BODY, "row 2: a quote"),
        (HEADER.strip() + ",x" * 2000 + "\n", "the limit is 2,000"),
    ],
    ids=["empty", "not text", "missing column", "two columns", "open quote", "too wide"],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


@pytest.mark.parametrize("seed", range(4))
def test_each_line_is_a_good_row_or_a_problem_under_its_own_number(read_text, monkeypatch, seed):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 400)
    chance = random.Random(seed)
    lines = {"good": "2024-01-01,a,cola,{}", "empty": "", "text": "2024-01-01,a,cola,no {}"}
    lines |= {"short": "2024-01-01,a", "long": "2024-01-01,a,cola,1,{}"}
    kinds = dict(enumerate(["good", *chance.choices(list(lines), [4, 1, 1, 1, 1], k=80), "good"], start=2))
    rows, problems = read_text(HEADER + "\n".join(lines[kind].format(row) for row, kind in kinds.items()))
    assert [row[3] for row in rows] == [row for row, kind in kinds.items() if kind == "good"]
    assert {row for row, *_ in problems} == {row for row, kind in kinds.items() if kind not in ("good", "empty")}


def test_text_is_never_guessed_to_be_in_an_encoding(read_text):
    text = HEADER + "2024-01-01,München,tea,1\n"
    with pytest.raises(InputError, match="--encoding"):
        read_text(text.encode("cp850"))
    assert read_text(text.encode("cp850"), encoding="cp850")[0] == [(MONDAY, "München", "tea", 1)]
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_text(text.encode() + "2024-01-01,Köln,tea,1\n".encode("cp1252"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read_text, monkeypatch, encoding):
    monkeypatch.setattr(text_files, "PIECE_BYTES", 101)
    rows, _ = read_text((HEADER + "2024-01-01,a,tea,1\n" * 50 + "2024-01-01,a,Crème,1\n" * 50).encode(encoding))
    assert [row[2] for row in rows] == ["tea"] * 50 + ["Crème"] * 50


def test_only_a_flag_is_yes_or_no_and_units_and_prices_are_no_percentages(read_text):
    lines = ["x,1,1,0", "N,1,1,0", "50%,1,1,0", "1,x,1,0", "1,5%,1,0", "1,2,#DIV/0!,0", "1,2,x,25%", "1,2,N,-5%"]
    rows, problems = read_text(
        "week,store,units,price,deal,price_change\n" + "".join(f"2024-01-01,a,{line}\n" for line in lines),
        drivers=["price", "deal", "price_change"],
    )
    assert [row[2:] for row in rows] == [(1, 2, 1, 0.25), (1, 2, 0, -0.05)]
    assert [value for *_, value in problems] == ["x", "N", "50%", "x", "5%", "#DIV/0!"]


@pytest.mark.parametrize("separator", ",;")
def test_another_column_does_not_make_a_thousands_mark_a_decimal_one(saved, read_text, separator):
    def sales(price):
        return f'week,store,units,price\n2024-01-01,a,"1_250","{price}"\n'.replace(",", separator).replace("_", ",")

    with pytest.raises(InputError, match=r"'1,250'.*--decimal"):
        read_text(sales("2_49"), drivers=["price"])
    assert read_text(sales("2.49"), drivers=["price"])[0] == [(MONDAY, "a", 1250, 2.49)]
    for mark, units in {"point": 1250, "comma": 1.25}.items():
        assert read_text(sales("2_49"), drivers=["price"], decimal=mark)[0] == [(MONDAY, "a", units, 2.49)]
        told = learnt(saved(sales("2_49")), drivers=["price"], decimal=mark)
        assert read_text(sales("3"), layout=told)[0] == [(MONDAY, "a", units, 3)]


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
@pytest.mark.parametrize("note", ["plain", '"a, b"', '"two\nlines"', '12" pizza'])
def test_many_rows_may_leave_off_or_add_empty_cells(read_text, monkeypatch, line_break, note):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(delimited, "_RAGGED_ONE_BY_ONE", 5)
    ends = dict(enumerate(random.Random(0).choices(["", ",", ",2", ",2,", ",2,,9"], [9, 2, 3, 1, 1], k=400), start=2))
    lines = ["week,store,note,units,price", *(f"2024-01-01,a,{note},{row}{end}" for row, end in ends.items()), ""]
    rows, problems = read_text(line_break.join(lines), drivers=["price"])
    assert [row[2:] for row in rows] == [
        (row, 2 if "2" in end else None) for row, end in ends.items() if "9" not in end
    ]
    assert [row for row, *_ in problems] == [row for row, end in ends.items() if "9" in end]


@pytest.mark.parametrize("cut", ["2024-01-08,a,11", '2024-01-08,a,112,"1.'])
def test_a_last_line_that_was_cut_short_is_a_bad_row(read_text, cut):
    text = "week,store,units,price\n2024-01-01,a,100,2\n" + cut
    assert read_text(text, drivers=["price"]) == ([(MONDAY, "a", 100, 2)], [(3, None, None)])


def test_a_header_cell_may_be_wrapped(read_text):
    assert read_text('week,store,"Units\nsold"\n2024-01-01,a,1\n', columns=["units=Units sold"])[0] == [
        (MONDAY, "a", 1)
    ]
