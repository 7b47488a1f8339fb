"""Load a shipped network."""

import gzip
from functools import cache
from pathlib import Path
from typing import Any


@cache
def session_of(file: Path, keep_memory: bool = True) -> Any:
    """Return the onnxruntime session of an .onnx or .onnx.gz file."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # One thread: the bits then depend on no core count, and callers run side by side.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = keep_memory
    network = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
