import numpy as np
import pytest

from pam_seg.files import read_experts

ROWS = [[1, 2], [0, 4], [2, 1], [1, 1], [3, 0]]
CLEAN = "a,b\n" + "".join(f"{a},{b}\n" for a, b in ROWS)


def with_column(name, cells):
    lines = zip([name, *cells], CLEAN.splitlines(), strict=True)
    return "".join(f"{cell},{line}\n" for cell, line in lines)


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        (with_column("Datum", [f"0{k}.01.2024" for k in range(1, 6)]), ["column 'Datum'"]),
        (with_column("Date", range(45292, 45297)), ["column 'Date'"]),
        (with_column("", range(5)), ["column ''"]),
        (with_column("run", [f"run {k}" for k in range(5)]), ["column 'run'"]),
        (with_column("day", range(5)) + "Total,7,8\n", ["the summary on line 7", "column 'day'"]),
    ],
)
def test_labels_and_totals_are_left_out_and_listed(write, text, skipped):
    table = read_experts(write(text))
    assert (table.names, table.values.tolist()) == (("a", "b"), ROWS)
    assert list(table.skipped) == skipped


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "-1,2\n", "line 7, column 'a': the loss -1 is negative"),
        (CLEAN + "1,\n", "line 7, column 'b': the value is missing"),
        (CLEAN + "inf,2\n", "'inf' is not a finite number"),
        (CLEAN + "7,8\n", "line 7 holds the sums"),
        (with_column("Nr", range(5)), "'Nr' rises evenly"),
        (with_column("c", ["NaN"] * 5), "column 'c': 'NaN'"),
        (with_column("c", ["5 ms"] * 5), "column 'c': '5 ms'"),
        (with_column("week", [0.5, 2, 1, 3, 1]), "'week' is named like a label"),
        ("a\n1\n2\n", "two experts"),
    ],
)
def test_doubtful_tables_are_refused(write, text, message):
    with pytest.raises(ValueError, match=message):
        read_experts(write(text))


def test_named_experts_override_every_guess(write):
    table = read_experts(write(with_column("t", range(5))), experts=["T", "b"])
    assert table.values.T.tolist() == [[0, 1, 2, 3, 4], [2, 4, 1, 1, 0]]


def test_outcomes_come_from_a_column_or_a_second_table(write):
    both = write(with_column("y", [5, -6, 7, 9, 8]), "both.csv")
    for table in (
        read_experts(both, outcome_column="Y"),
        read_experts(write(CLEAN), outcomes=both, outcome_column="y"),
        read_experts(write(CLEAN), outcomes=write("y\n5\n-6\n7\n9\n8\n", "y.csv")),
        read_experts(both, outcomes=both.with_name("y.csv")),  # Its copy of them is no expert.
    ):
        assert (table.values.tolist(), table.outcomes.tolist()) == (ROWS, [5, -6, 7, 9, 8])
    with pytest.raises(ValueError, match="name the outcome column"):
        read_experts(write(CLEAN), outcomes=both)


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [("y\n1\n", "has 2 rows, but .* has 1"), ("day,y\nTue,1\nMon,2\n", "is 'Mon', but .* 'Tue'")],
)
def test_rows_that_do_not_pair_up_are_refused(write, outcomes, message):
    with pytest.raises(ValueError, match=message):
        read_experts(write("day,a,b\nMon,1,2\nTue,3,4\n"), outcomes=write(outcomes, "y.csv"))


def test_forecasts_and_outcomes_may_have_gaps(write):
    forecasts = write("day;a;b;notes\nMon;1,5;#N/A;\nTue;;4;\nWed;NaN;5;\n")
    table = read_experts(forecasts, outcomes=write("day,y\nMon,NA\nTue,2\n", "y.csv"))
    np.testing.assert_equal(table.values, [[1.5, np.nan], [np.nan, 4], [np.nan, 5]])
    np.testing.assert_equal(table.outcomes, [np.nan, 2, np.nan])
    assert table.labels == {"day": ("Mon", "Tue", "Wed")}
    with pytest.raises(ValueError, match="'oops' is not a finite number"):
        read_experts(write("a,b,y\n1,2,3\n1,oops,3\n"), outcome_column="y")


@pytest.mark.parametrize("form", ["2024-0{}-01", "2024/01/1{}T10:00", "202{}"])
def test_the_latest_date_on_top_gets_a_warning(write, caplog, form):
    dates = list(map(form.format, range(1, 6)))
    read_experts(write(with_column("date", dates)))
    assert not caplog.messages
    read_experts(write(with_column("date", dates[::-1])))
    assert "'date' has the latest date first" in caplog.text
