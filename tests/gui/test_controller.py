import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from pam_seg.gui import Controller
from pam_seg.gui.refresher import Update
from pam_seg.segmentation import Markup


def clicked(*columns):
    return Markup(np.zeros((1, 9), np.uint8), {(0, column): 1 for column in columns})


def test_edits_never_wait_and_stale_work_shows_nowhere():
    entered, proceed, finished, written = threading.Event(), threading.Event(), [], []

    def solver(markup, check):
        found = SimpleNamespace(probability=None, clicks=len(markup.clicks))
        yield Update(found, found)
        entered.set()
        assert proceed.wait(30)
        yield Update(found, found, final=True)
        finished.append(found.clicks)

    def save_hints(markup):
        assert proceed.wait(30)
        written.append(len(markup.clicks))

    store = SimpleNamespace(hints_path=Path("a"), save_hints=save_hints)
    controller = Controller(clicked(1), solver, store, "pixels")
    assert entered.wait(30)
    assert controller.poll()
    assert (controller.objects.clicks, controller.status) == (1, "Working...")
    for count in 2, 3, 4:
        controller.edit(clicked(*range(count)))
    controller.poll()
    assert controller.update.result is None
    assert controller.objects.clicks == 1  # until there is a newer mask

    proceed.set()
    controller.poll(wait=True)
    assert (controller.objects.clicks, finished) == (4, [4])
    assert written in ([4], [2, 4])
    controller.edit(clicked(*range(4)))
    assert not controller.poll(wait=True)
    controller.finish()


def test_a_failure_is_shown_and_the_hints_are_still_saved():
    def solver(markup, check):
        raise MemoryError("too large")

    written = []
    store = SimpleNamespace(hints_path=Path("a"), save_hints=written.append)
    controller = Controller(clicked(), solver, store, "pixels")
    controller.edit(clicked(1))
    controller.poll(wait=True)
    assert (controller.alarm, len(written)) == ("too large", 1)
    controller.finish()
