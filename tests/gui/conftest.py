import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from pam_seg.cli import app


@pytest.fixture
def write_discs(tmp_path, monkeypatch):
    """Work in an empty folder. The function writes a 32 x 64 picture of two discs there."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "images").mkdir()
    y, x = np.indices((32, 64))
    truth = np.minimum(np.hypot(y - 16, x - 16), np.hypot(y - 16, x - 46)) < 9

    def write(name, contrast=140):
        noise = np.random.default_rng(0).normal(0, 6, truth.shape)
        Image.fromarray(np.uint8(50 + contrast * truth + noise)).save(tmp_path / "images" / name)
        return tmp_path / "images" / name

    write.truth = truth
    return write


@pytest.fixture
def run():
    def invoke(command, status=0):
        outcome = CliRunner().invoke(app, command.split(), catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome.output

    return invoke
