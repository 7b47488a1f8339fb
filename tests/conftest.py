import os
import signal
import sys

import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "agg"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c_interrupts():
    """A background job starts with SIGINT ignored, and Python then leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def without_torch(monkeypatch):
    """As if the `sam` extra were not installed, even if an earlier test has used it."""
    package = "pam_seg.segmentation.predictors.sam"
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, f"{package}.runtime", raising=False)
    monkeypatch.delattr(f"{package}.runtime", raising=False)
