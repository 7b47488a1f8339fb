import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from pam_seg.cli import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run `pam-seg` in this process, in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def invoke(command, *more, status=0):
        result = CliRunner().invoke(app, [*command.split(), *more], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def refuse(run):
    """Run a command that must fail, and return its one line."""

    def invoke(command, status=1):
        (line,) = run(command, status=status).stderr.splitlines()
        assert line.startswith("Error: ")
        return line

    return invoke


@pytest.fixture
def discs(tmp_path):
    """Write images/, truth/, scribbles/ and boxes.csv for four orange discs; return the truths."""
    rng, (y, x) = np.random.default_rng(0), np.indices((40, 56))
    truths, rows = {}, ["name,x0,y0,x1,y1"]
    for index, name in enumerate("abcd"):
        centre = 20 + 4 * index
        truths[name] = truth = np.hypot(y - 19, x - centre) < 11
        image = np.where(truth[..., None], (220, 140, 60), (40, 70, 120))
        image = image + rng.normal(0, 5 + 3 * index, image.shape)
        marks = np.zeros(truth.shape)
        marks[19, centre - 5 : centre + 5], marks[2, 3:-3], marks[-3, 3:-3] = 1, 2, 2
        for folder, values in ("images", image), ("truth", truth * 255), ("scribbles", marks):
            (tmp_path / folder).mkdir(exist_ok=True)
            picture = Image.fromarray(values.clip(0, 255).astype(np.uint8))
            picture.save(tmp_path / folder / f"{name}.png")
        rows.append(f"{name},{centre - 14},5,{centre + 14},34")
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    return truths
