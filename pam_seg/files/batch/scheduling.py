"""Run a batch's images, as many at once as memory allows."""

from collections import defaultdict
from collections.abc import Generator
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from pathlib import Path

from pam_seg._util import memory
from pam_seg._util.attempts import EXPECTED_ERRORS, Failed, attempt_each
from pam_seg._util.parallel import worker_count
from pam_seg._util.progress import Progress, track
from pam_seg.files.batch.reports import ImageReport
from pam_seg.files.batch.task import ImageTask
from pam_seg.files.hints.inputs import Inputs
from pam_seg.files.images import count_pixels

_Outcomes = Generator[tuple[ImageTask, ImageReport | Failed], None, None]

# More than reading, segmenting and drawing one image take at their peak.
_BYTES_PER_PIXEL = 250


def images_at_once(image: Path, inputs: Inputs, workers: int | None) -> int:
    """Return how many images of this one's size fit in memory side by side: 1 to `workers`."""
    try:
        need = _BYTES_PER_PIXEL * count_pixels(image, inputs.channel_axis, inputs.series)
        return memory.affordable_workers(worker_count(workers), need, 0, "an image")
    except EXPECTED_ERRORS:
        return 1  # Its own task says what is wrong, if anything is.


def run_tasks(
    tasks: list[ImageTask], workers: int | None, executor: Executor | None, progress: Progress
) -> _Outcomes:
    """Yield each task with its report or its failure."""
    if executor is not None:
        outcomes = attempt_each(partial(ImageTask.run, workers=1), tasks, executor=executor)
    elif len(tasks) == 1:
        run = partial(ImageTask.run, workers=workers, progress=progress)
        yield from attempt_each(run, tasks, workers=1)
        return
    else:
        outcomes = _run_on_threads(tasks, worker_count(workers))
    with closing(outcomes):
        yield from track(outcomes, len(tasks), "Segmenting", progress)


def _run_on_threads(tasks: list[ImageTask], cores: int) -> _Outcomes:
    """Run images side by side; where fewer than the cores can, their samples use the rest."""
    groups = defaultdict(list)
    for task in tasks:
        groups[images_at_once(task.image, task.inputs, cores)].append(task)
    for fitting, group in sorted(groups.items(), reverse=True):
        at_once = min(fitting, len(group))
        run = partial(ImageTask.run, workers=cores // at_once)
        yield from attempt_each(run, group, workers=at_once)
