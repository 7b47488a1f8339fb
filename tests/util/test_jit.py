"""The kernel cache, on a little package of its own, in fresh processes."""

import os
import subprocess
import sys

import pytest

CALLER = """
from pam_seg._util.jit import kernel
from .callee import offset

@kernel
def shifted(x):
    return x + offset()
"""
CALLEE = """
from pam_seg._util.jit import inline

@inline
def offset():
    return {}
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "little"
    folder.mkdir()
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(1))
    return folder


def run(package, prelude=""):
    """Return the kernel's results for two types, and the log, where there is no writable home."""
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    code = (
        f"import logging; logging.basicConfig(level='INFO')\n{prelude}\n"
        "from little.caller import shifted; print(shifted(1), shifted(0.5))"
    )
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(
        command, cwd=package.parent, env=environment, capture_output=True, text=True, check=True
    )
    return done.stdout.strip(), done.stderr


def test_a_kernel_compiles_once_and_again_after_an_edit_to_a_callee(package):
    output, messages = run(package)
    assert (output, messages.count("Compiling")) == ("2 1.5", 1)
    assert run(package) == ("2 1.5", "")
    (package / "callee.py").write_text(CALLEE.format(2))
    assert run(package)[0] == "3 2.5"


def test_a_read_only_package_runs_and_says_how_to_keep_its_kernels(package):
    (package / "__pycache__").touch()  # unlike permissions, this also stops root
    output, messages = run(package)
    assert output == "2 1.5"
    assert "NUMBA_CACHE_DIR" in messages


def test_a_full_disk_costs_only_the_cache(package):
    no_room = "import numba, resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(package, no_room)[0] == "2 1.5"
    assert not list(package.glob("__pycache__/*.nbc"))


def test_a_cache_whose_files_were_mixed_up_is_not_believed_and_is_mended(package):
    run(package)
    first, second = sorted(package.glob("__pycache__/*.nbc"))
    second.write_bytes(first.read_bytes())
    assert run(package)[0] == "2 1.5"
    assert run(package) == ("2 1.5", "")
