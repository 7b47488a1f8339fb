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


def test_names_stay_text_in_the_plot(compare, tmp_path):
    names = ["$\\frac$", "_hidden", *"abcdefg"]
    rows = np.random.default_rng(0).random((6, 9)) * ([0.1, 0.1] + [1] * 7)
    text = "\n".join(",".join(map(str, row)) for row in [names, *rows])
    result = compare(text, "--learner", "hedge", "--plot", tmp_path / "plot.svg")
    assert "Best expert: $\\frac$" in result.stdout or "Best expert: _hidden" in result.stdout
    drawn = (tmp_path / "plot.svg").read_text()
    assert all(f"<!-- {label} -->" in drawn for label in [*names[:2], "2 more"])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,-2\n", [], "line 2, column 'b': the loss -2 is negative"),
        ("a,b\n1,2\n", ["--learner", "best"], "no learner 'best'; choose from leader"),
        ("a,b\n1,2\n", ["--loss", "square"], "needs --outcomes"),
        ("a,b\n1,2\n", ["--max-loss", "0"], "max_loss must be positive"),
        ("a,b,y\n1,2,3\n", ["--outcome-column", "y", "--loss", "log"], "'square' or 'absolute'"),
    ],
)
def test_a_fault_is_one_line(compare, text, options, message):
    result = compare(text, *options)
    assert result.exit_code != 0
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
