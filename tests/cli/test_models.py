"""Models by name, and those that cannot run on this machine."""

from pathlib import Path

import pytest

import pam_seg as ps


@pytest.mark.parametrize("error", [ImportError, FileNotFoundError])
@pytest.mark.parametrize(
    "command",
    [
        "segment images -o out --boxes boxes.csv",
        "segment images -o out --box 5,5,30,34 --box 30,5,50,34",
        "evaluate . --boxes boxes.csv",
        "evaluate . --clicks",
        "learn . --boxes boxes.csv --base box -o m.json",
    ],
)
def test_what_a_model_lacks_ends_the_command_at_once(run, discs, monkeypatch, command, error):
    def predict(*_, **__):
        calls.append(1)
        raise error("install the extra")

    calls = []
    monkeypatch.setattr(ps.Model, "predict", predict)
    lines = run(f"{command} --workers 1", status=1).stderr.splitlines()
    assert [line for line in lines if "Error" in line] == ["Error: install the extra"]
    assert len(calls) == 1
    assert not list(Path().glob("out/*.*"))


def test_a_model_that_needs_hints_asks_for_them_once(refuse, discs):
    assert "give a hint" in refuse("segment images -o out --model box")
