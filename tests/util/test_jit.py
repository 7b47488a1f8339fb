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
    (tmp_path / "tmp").mkdir()
    return folder


def run(package):
    """Return the kernel's results for two types, and stderr, where there is no writable home."""
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    environment |= {"TMPDIR": str(package.parent / "tmp")}
    code = "from little.caller import shifted; print(shifted(1), shifted(0.5))"
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(
        command, cwd=package.parent, env=environment, capture_output=True, text=True, check=True
    )
    return done.stdout.strip(), done.stderr


def test_a_read_only_package_compiles_once_and_again_after_an_edit_to_a_callee(package):
    (package / "__pycache__").touch()  # unlike permissions, this also stops root
    output, messages = run(package)
    assert (output, messages.count("compiling")) == ("2 1.5", 1)
    assert run(package) == ("2 1.5", "")
    (package / "callee.py").write_text(CALLEE.format(2))
    assert run(package)[0] == "3 2.5"


def test_a_temporary_folder_that_others_can_write_is_not_used(package):
    (package / "__pycache__").touch()
    public = package.parent / "tmp" / f"pam_seg-{os.getuid()}"
    public.mkdir()
    public.chmod(0o777)
    output, messages = run(package)
    assert output == "2 1.5"
    assert "NUMBA_CACHE_DIR" in messages
    assert not list(public.iterdir())


def test_a_cache_whose_files_were_mixed_up_is_not_believed(package):
    run(package)
    first, second = sorted(package.glob("__pycache__/*.nbc"))
    first.write_bytes(second.read_bytes())
    assert run(package)[0] == "2 1.5"
