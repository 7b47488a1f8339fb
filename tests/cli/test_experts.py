import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from pam_seg import experts
from pam_seg.cli import app


@pytest.fixture
def compare(tmp_path):
    def compare(text, *options):
        (tmp_path / "table.csv").write_text(text)
        return CliRunner().invoke(app, ["experts", str(tmp_path / "table.csv"), *map(str, options)])

    return compare


def test_a_spreadsheets_table_gives_the_reference_values(compare):
    rows = "".join(f"2024-01-01;{a};{b}\n" for a, b in experts.alternating_game(100))
    text = "\ufeffLosses;;\n\ndate;a;b\n" + rows.replace(".", ",")
    summary = json.loads(compare(text, "--json").stdout)
    assert (summary["best_expert"], summary["best_loss"]) == ("b", 49.5)
    assert summary["learners"]["hedge"]["expected_loss"] == pytest.approx(52.660728)
    result = compare(text)
    assert result.stderr == "Left out column 'date'\n"
    cells = [line.split() for line in result.stdout.splitlines()]
    assert ["leader", "99.25", "49.75", "-"] in cells
    assert ["hedge", "52.6607", "3.16073", "5.88705"] in cells


@pytest.mark.parametrize(("loss", "power"), [("square", 2), ("absolute", 1)])
def test_forecasts_are_averaged(compare, loss, power):
    options = "--outcome-column", "y", "--loss", loss, "--learner", "leader", "--json"
    (leader,) = json.loads(compare("a,b,y\n0,4,1\n5,9,2\n", *options).stdout)["learners"].values()
    assert leader["forecast_loss"] == 1 + 3**power
    assert leader["expected_loss"] == (1 + 3**power) / 2 + 3**power


GAPS = "date,=a,b,y\nMon,0,4,1\n@Tue,,9,2\nWed,3,5,NA\nThu,2,6,\n"


def test_the_combined_forecast_is_written_with_its_weights(compare, tmp_path):
    result = compare(GAPS, "--outcome-column", "y", "--csv", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [
            ["date", "forecast", "outcome", "weight of =a", "weight of b"],
            ["Mon", "2.0", "1.0", "0.5", "0.5"],
            ["'@Tue", "9.0", "2.0", "0.0", "1.0"],
            ["Wed", "3.0", "", "1.0", "0.0"],
            ["Thu", "2.0", "", "1.0", "0.0"],
        ]
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert lines[:3] == ["forecast RMSE", "combined by ml-poly 5", "uniform mean 5"]
    assert "Forecast for the last row: 2" in lines


def test_the_loss_and_learner_reach_the_combined_forecast(compare):
    options = "--outcome-column=y --loss=pinball --quantile=0.9 --learner=boa --no-gradient --json"
    combined = json.loads(compare(GAPS, *options.split()).stdout)["combined"]
    assert (list(combined), combined["boa"]["error"]) == (["boa"], pytest.approx(0.1 * (1 + 7) / 2))


@pytest.mark.parametrize(("option", "error"), [("--gradient", 0), ("--no-gradient", 1)])
def test_only_the_gradient_mixes_an_expert_above_with_one_below(compare, option, error):
    text = "a,b,y\n" + "".join(f"{y + 1},{y - 3},{y}\n" for y in np.arange(400) % 7)
    printed = compare(text, "--outcome-column=y", "--learner=ml-poly", option, "--json").stdout
    assert json.loads(printed)["combined"]["ml-poly"]["error"] == pytest.approx(error, abs=0.3)


def test_a_rerun_replaces_its_own_forecast_but_no_other_file(compare, tmp_path):
    out, options = tmp_path / "out.csv", ("--outcome-column", "y", "--csv")
    compare(GAPS, *options, out)
    assert compare(GAPS + "Fri,1,1,\n", *options, out).exit_code == 0
    assert "Fri" in out.read_text("utf-8")
    out.write_text("edited")
    assert (compare(GAPS, *options, out).exit_code, out.read_text()) == (1, "edited")
    assert compare(GAPS, *options, out, "--overwrite").exit_code == 0
    assert "is an input" in compare(GAPS, *options, tmp_path / "table.csv", "--overwrite").stderr


def test_names_stay_text_in_the_plot(compare, tmp_path):
    names = ["$\\frac$", "_hidden", *"abcdefg"]
    rows = np.random.default_rng(0).random((6, 9)) * ([0.1, 0.1] + [1] * 7)
    text = "\n".join(",".join(map(str, row)) for row in [names, *rows])
    result = compare(text, "--learner", "hedge", "--plot", tmp_path / "plot.svg")
    assert "Best expert: $\\frac$" in result.stdout or "Best expert: _hidden" in result.stdout
    drawn = (tmp_path / "plot.svg").read_text()
    assert all(f"<!-- {label} -->" in drawn for label in [*names[:2], "2 more"])


def test_a_plot_without_an_extension_is_a_png_of_that_name(compare, tmp_path):
    assert compare("a,b\n1,2\n", "--learner", "leader", "--plot", tmp_path / "plot").exit_code == 0
    assert (tmp_path / "plot").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,-2\n", [], "line 2, column 'b': the loss -2 is negative"),
        ("a,b\n1,2\n", ["--learner", "best"], "no learner 'best'; choose from leader"),
        ("a,b\n1,2\n", ["--loss", "square"], "needs --outcomes"),
        ("a,b\n1,2\n", ["--max-loss", "0"], "max_loss must be positive"),
        ("a,b,y\n1,2,3\n", ["--outcome-column", "y", "--loss", "log"], "one of square, absolute"),
        ("a,b\n1,2\n", ["--csv", "out.csv"], "needs --outcomes"),
        ("a,b,y\n1,2,3\n,,4\n", ["--outcome-column", "y"], "line 3 holds no forecast"),
        ("a,b,y\n1,2,3\n", ["--outcome-column=y", "--csv=x", "--learner=fpl"], "of ml-poly"),
    ],
)
def test_a_fault_is_one_line(compare, text, options, message):
    result = compare(text, *options)
    assert result.exit_code != 0
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
