"""Run a task for each file, as many at once as memory allows, and survive its failures."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from pam_seg._util import memory
from pam_seg._util.parallel import ordered_map, worker_count
from pam_seg.files.batch.reports import FailedImage
from pam_seg.files.hints.inputs import Inputs
from pam_seg.files.images import count_pixels

T = TypeVar("T")

# More than reading, segmenting and drawing one image take at their peak.
_BYTES_PER_PIXEL = 250


def images_at_once(image: Path, inputs: Inputs, workers: int | None) -> int:
    """Return how many images of this one's size fit in memory side by side: 1 to `workers`."""
    try:
        need = _BYTES_PER_PIXEL * count_pixels(image, inputs.channel_axis, inputs.series)
        return memory.affordable_workers(worker_count(workers), need, 0, "an image")
    except (ValueError, OSError, ImportError, MemoryError):
        return 1  # Its own task says what is wrong, if anything is.


def run_each(
    tasks: Sequence[tuple[Path, Callable[[], T]]], workers: int | None, executor: Executor | None
) -> Generator[T | FailedImage, None, None]:
    """Yield the result of each image's task in order, or its FailedImage."""
    done = 0
    while done < len(tasks):
        outcomes = ordered_map(_attempt, tasks[done:], workers=workers, executor=executor)
        try:
            with closing(outcomes):
                for outcome in outcomes:
                    done += 1
                    yield outcome
        except Exception as error:  # The executor gave up, as Dask does on a task that kills.
            done += 1
            yield FailedImage.of(tasks[done - 1][0], error)


def _attempt(task: tuple[Path, Callable[[], T]]) -> T | FailedImage:
    image, function = task
    try:
        return function()
    except Exception as error:
        return FailedImage.of(image, error)
