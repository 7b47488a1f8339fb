"""The annotation window: mouse and keys in, edits to an `Editor` out."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from matplotlib.backend_bases import MouseButton
from matplotlib.figure import Figure

from pam_seg._util.attempts import EXPECTED_ERRORS
from pam_seg._util.keywords import for_caller
from pam_seg.gui.refresher import Refresher, Update
from pam_seg.gui.screen import TOOL_COLOURS, Screen
from pam_seg.gui.viewport import Point, Viewport
from pam_seg.segmentation import DEFAULT_SAMPLES

if TYPE_CHECKING:
    from pam_seg.segmentation import Editor, Hints, Segmentation

_POLL_MILLISECONDS = 20
_ZOOM = 1.4
_SYNONYMS = {
    "ctrl+z": "u",
    "ctrl+shift+z": "r",
    "ctrl+y": "r",
    "ctrl+s": "s",
    "ctrl+w": "q",
    "=": "+",
}


class Store(Protocol):
    """Where the window saves, such as a `files.AnnotationFiles`."""

    hints_path: Path

    def save_hints(self, hints: "Hints") -> None: ...

    def save_result(self, result: "Segmentation") -> None: ...


def window_figure(title: str) -> Figure:
    """Return an empty figure in a window of its own, or raise OSError if none can be opened."""
    from matplotlib import pyplot

    with pyplot.rc_context({"toolbar": "none"}):
        figure = pyplot.figure(figsize=(12, 6.6))
    manager = figure.canvas.manager
    if manager is None or figure.canvas.required_interactive_framework is None:
        pyplot.close(figure)
        raise OSError(
            "cannot open a window: there is no display, or neither Tk nor Qt is installed"
        )
    manager.set_window_title(title)
    if manager.key_press_handler_id is not None:
        figure.canvas.mpl_disconnect(manager.key_press_handler_id)  # its f and s are ours
    return figure


class AnnotationWindow:
    """Paint hints on an image, and watch the mask and the probability follow.

    Parameters
    ----------
    figure : Figure
        Empty, as from `window_figure`.
    editor : Editor
    store : Store
        Gets the hints after every edit, so that no stroke is lost however the window ends, and
        the finished `Segmentation` when the user saves.
    n_samples : int

    Attributes
    ----------
    result_saved : bool
        Whether `store` has been given the result of the present hints.
    """

    def __init__(
        self,
        figure: Figure,
        editor: "Editor",
        store: Store,
        *,
        n_samples: int = DEFAULT_SAMPLES,
    ) -> None:
        self._figure, self._editor, self._store = figure, editor, store
        self.view = Viewport(editor.shape, editor.segmenter.spacing)
        self.screen = Screen(figure, editor.segmenter.image, self.view)
        self.result_saved = False
        self._refresher = Refresher(editor.segmenter.cut, n_samples)
        self._tool, self._radius = "f", max(0.5, round(max(editor.shape) / 160))
        self._drag: tuple[str, Any] | None = None  # its tool, or "pan", and its axes
        self._path: list[Point] = []
        self._pointer: Point | None = None
        self._shown = Update()
        self._mask: np.ndarray | None = None
        self._probability: np.ndarray | None = None
        self._note = self._fault = ""
        self._hints_unsaved = self._save_wanted = self._closed = False

        canvas = figure.canvas
        canvas.mpl_connect("button_press_event", self._on_press)
        canvas.mpl_connect("motion_notify_event", self._on_move)
        canvas.mpl_connect("button_release_event", lambda _: self._end_drag())
        canvas.mpl_connect("scroll_event", self._on_scroll)
        canvas.mpl_connect("key_press_event", self._on_key)
        canvas.mpl_connect("resize_event", lambda _: self._draw())
        if self.screen.slider is not None:
            self.screen.slider.on_changed(self._go_to_slice)
        self._recompute()

    def run(self) -> None:
        """Show the window until it is closed, then `finish`."""
        from matplotlib import pyplot

        timer = self._figure.canvas.new_timer(_POLL_MILLISECONDS)
        timer.add_callback(self.poll)
        self._figure.canvas.mpl_connect("close_event", lambda _: timer.stop())
        timer.start()
        try:
            pyplot.show(block=True)
        finally:
            self.finish()

    def poll(self, *, wait: bool = False) -> None:
        """Show what the background thread has found; with `wait`, let it finish first."""
        if wait:
            self._refresher.wait()
        update = self._refresher.latest
        if update is self._shown:
            return
        self._shown = update
        if update.result is not None:
            self._mask = update.result.mask
            if update.result.probability is not None:
                self._probability = update.result.probability
        elif update.final:
            self._mask = self._probability = None
        self._save_if_due()
        self._draw()

    def finish(self) -> None:
        """Keep a stroke in progress, complete a pending save, and stop the background thread.

        Raises OSError if either could not be written; the hints then go to a temporary folder.
        """
        self._closed = True
        self._end_drag()
        try:
            if self._hints_unsaved:
                self._save_hints()
            if self._hints_unsaved:
                rescue = Path(tempfile.mkdtemp(prefix="pam_seg-")) / self._store.hints_path.name
                self._editor.save_hints(rescue)
                raise OSError(f"{self._fault}. Your hints are safe in {rescue}")
            if self._save_wanted:
                self.poll(wait=True)
            if self._fault:
                raise OSError(self._fault)
        finally:
            self._refresher.close()

    def _on_key(self, event: Any) -> None:
        # Toolkits give Shift as a capital letter, and a Mac's Command key stands for Ctrl.
        key = (event.key or "").replace("cmd+", "ctrl+").replace("ctrl+Z", "ctrl+shift+z").lower()
        self._command(_SYNONYMS.get(key, key))

    def _command(self, key: str) -> None:
        if key in TOOL_COLOURS:
            action: Callable[[], object] | None = partial(setattr, self, "_tool", key)
        else:
            action = self._actions().get(key)
        if action is not None:
            self._end_drag()
            self._note = ""
            action()
            self._draw()

    def _actions(self) -> dict[str, Callable[[], object]]:
        view = self.view
        actions: dict[str, Callable[[], object]] = {
            "u": partial(self._retrace, self._editor.undo),
            "r": partial(self._retrace, self._editor.redo),
            "[": partial(self._resize_brush, 1 / 1.5),
            "]": partial(self._resize_brush, 1.5),
            "+": partial(view.zoom, _ZOOM, self._pointer),
            "-": partial(view.zoom, 1 / _ZOOM, self._pointer),
            "0": view.reset,
            "n": self._go_to_suggestion,
            "s": self._request_save,
            "q": self._close,
        }
        if view.axis is not None:
            actions |= {
                "up": partial(self._go_to_slice, view.index + 1),
                "down": partial(self._go_to_slice, view.index - 1),
                "a": partial(view.look_along, (view.axis + 1) % 3),
                "i": partial(self._end_box_here, view.axis, first=True),
                "o": partial(self._end_box_here, view.axis, first=False),
            }
        return actions

    def _on_press(self, event: Any) -> None:
        self._end_drag()
        if event.inaxes in self.screen.axes:
            opposite = {"f": "b", "b": "f"}.get(self._tool, self._tool)
            tools = {MouseButton.LEFT: self._tool, MouseButton.RIGHT: opposite}
            self._drag = tools.get(event.button, "pan"), event.inaxes
            self._on_move(event)
        for key, button in self.screen.buttons.items():
            if event.inaxes is button:
                self._command(key)

    def _on_move(self, event: Any) -> None:
        tool, axes = self._drag or (self._tool, event.inaxes)
        self._pointer = None
        if axes in self.screen.axes:
            # Not event.xdata: a drag goes on when the pointer leaves the picture.
            column, row = axes.transData.inverted().transform((event.x, event.y))
            self._pointer = row, column
            if self._drag is not None:
                self._path.append(self._pointer)
        if tool == "pan":
            self.view.centre(self.view.middle + np.subtract(self._path[0], self._path[-1]))
            del self._path[1:]
            self._draw()
        else:
            self.screen.trace(tool, self._radius, self._pointer, self._path)

    def _on_scroll(self, event: Any) -> None:
        if event.inaxes in self.screen.axes and self._drag is None:
            self.view.zoom(_ZOOM ** np.clip(event.step, -3, 3), (event.ydata, event.xdata))
            self._draw()

    def _end_drag(self) -> None:
        if self._drag is None:
            return
        tool, path = self._drag[0], self._path
        self._drag, self._path = None, []
        if tool == "pan":
            return
        if tool == "x":
            self._editor.set_box(self.view.box(path[0], path[-1], self._hints.box))
        else:
            stroke = self.view.stroke(path, self._radius)
            if tool == "e":
                self._editor.erase(stroke)
            else:
                self._editor.add(**{"foreground" if tool == "f" else "background": stroke})
        self._edited()

    def _retrace(self, step: Callable[[], bool]) -> None:
        if step():
            self._edited()

    def _resize_brush(self, factor: float) -> None:
        self._radius = float(np.clip(self._radius * factor, 0.5, max(self.view.shape) / 2))

    def _go_to_slice(self, index: float) -> None:
        self.view.index = int(np.clip(index, 0, self.view.depth - 1))
        self._draw()

    def _go_to_suggestion(self) -> None:
        if self._shown.suggestion is not None:
            self.view.go_to(self._shown.suggestion)

    def _end_box_here(self, axis: int, *, first: bool) -> None:
        if self._hints.box is None:
            self._note = "Draw a box first."
            return
        sides, here = list(self._hints.box), self.view.index
        start, stop = min(sides[axis].start, here), max(sides[axis].stop, here + 1)
        sides[axis] = slice(here, stop) if first else slice(start, here + 1)
        self._editor.set_box(tuple(sides))
        self._edited()

    def _close(self) -> None:
        from matplotlib import pyplot

        self._closed = True
        pyplot.close(self._figure)

    def _edited(self) -> None:
        self.result_saved, self._note = False, ""
        self._save_hints()
        self._recompute()

    def _recompute(self) -> None:
        self._hints = self._editor.hints
        self._refresher.request(self._hints if self._editor.ready else None)
        self.poll()

    def _save_hints(self) -> None:
        self._hints_unsaved = not self._attempt("hints", self._store.save_hints, self._editor.hints)

    def _request_save(self) -> None:
        self._save_hints()
        self._save_wanted = True
        self._save_if_due()

    def _save_if_due(self) -> None:
        if self._save_wanted and self._shown.final:
            self._save_wanted = False
            if self._shown.result is not None and not self._hints_unsaved:
                self.result_saved = self._attempt(
                    "result", self._store.save_result, self._shown.result
                )
                self._note = f"Saved in {self._store.hints_path.parent}"

    def _attempt(self, what: str, write: Callable[[Any], object], argument: Any) -> bool:
        try:
            write(argument)
        except EXPECTED_ERRORS as error:
            self._fault = f"Could not save the {what}: {error}"
        else:
            self._fault = ""
        return not self._fault

    def _status(self) -> str:
        update = self._shown
        if not update.final:
            return "Saving when the probability is ready" if self._save_wanted else "Working..."
        if update.result is None:
            return "Paint on the object, or draw a box round it."
        status = f"{update.result.mask.mean():.1%} foreground."
        if update.suggestion is None:
            return status
        if self.view.locate(update.suggestion) is None:
            return f"{status} A click would help most on another slice: press n."
        return f"{status} A click would help most in the pink ring."

    def _draw(self) -> None:
        if self._closed:
            return
        self.screen.show(self._hints, self._mask, self._probability, self._shown.suggestion)
        tool = self._tool if self._drag is None or self._drag[0] == "pan" else self._drag[0]
        self.screen.trace(tool, self._radius, self._pointer, self._path)
        alarm = for_caller(self._fault or self._shown.error)
        self.screen.label(self._tool, alarm or self._note or self._status(), alarming=bool(alarm))
