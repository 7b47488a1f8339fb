"""The matplotlib window: mouse and keys in, edits to an `Editor` and a `Controller` out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.backend_bases import MouseButton
from matplotlib.figure import Figure

from pam_seg.gui.controller import Controller
from pam_seg.gui.modes import TheseObjects
from pam_seg.gui.saver import Store
from pam_seg.gui.screen import TOOL_COLOURS, Screen
from pam_seg.gui.viewport import Point, Viewport
from pam_seg.segmentation import DEFAULT_SAMPLES, Editor, Markup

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
    unit : str
        Of areas or volumes.
    """

    def __init__(
        self,
        figure: Figure,
        editor: Editor,
        store: Store,
        *,
        n_samples: int = DEFAULT_SAMPLES,
        unit: str = "pixels",
    ) -> None:
        self._figure, self._editor, self._hints = figure, editor, editor.hints
        self.view = Viewport(editor.shape, editor.segmenter.spacing)
        image = editor.segmenter.checked
        self.screen = Screen(figure, image.pixels, image.missing, self.view)
        solver = TheseObjects(editor.segmenter, n_samples)
        self.controller = Controller(Markup.of(self._hints, editor.shape), solver, store, unit)
        self._tool, self._radius = "f", max(0.5, round(max(editor.shape) / 160))
        self._drag: tuple[str, Any] | None = None  # its tool, or "pan", and its axes
        self._path: list[Point] = []
        self._pointer: Point | None = None
        self._note, self._closed = "", False

        canvas = figure.canvas
        canvas.mpl_connect("button_press_event", self._on_press)
        canvas.mpl_connect("motion_notify_event", self._on_move)
        canvas.mpl_connect("button_release_event", lambda _: self._end_drag())
        canvas.mpl_connect("scroll_event", self._on_scroll)
        canvas.mpl_connect("key_press_event", self._on_key)
        canvas.mpl_connect("resize_event", lambda _: self._draw())
        if self.screen.slider is not None:
            self.screen.slider.on_changed(self._go_to_slice)
        self._draw()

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

    @property
    def result_saved(self) -> bool:
        """Whether `store` has been given the result of the present hints."""
        return self.controller.result_saved

    def poll(self, *, wait: bool = False) -> None:
        """Show what the background thread has found; with `wait`, let it finish first."""
        if self.controller.poll(wait=wait):
            self._draw()

    def finish(self) -> None:
        """Keep a stroke in progress, and then do as `Controller.finish`."""
        self._closed = True
        self._end_drag()
        self.controller.finish()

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
            "s": self.controller.save,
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
        if (suggestion := self.controller.update.suggestion) is not None:
            self.view.go_to(suggestion)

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
        self._note, self._hints = "", self._editor.hints
        self.controller.edit(Markup.of(self._hints, self._editor.shape))
        self._draw()

    def _status(self) -> str:
        controller, suggestion = self.controller, self.controller.update.suggestion
        status = f"{controller.size} {controller.status}".strip()
        if suggestion is None or controller.status:
            return status
        if self.view.locate(suggestion) is None:
            return f"{status} A click would help most on another slice: press n."
        return f"{status} A click would help most in the pink ring."

    def _draw(self) -> None:
        if self._closed:
            return
        controller = self.controller
        mask = None if controller.objects is None else controller.objects.mask
        probability = None if controller.sampled is None else controller.sampled.probability
        self.screen.show(self._hints, mask, probability, controller.update.suggestion)
        tool = self._tool if self._drag is None or self._drag[0] == "pan" else self._drag[0]
        self.screen.trace(tool, self._radius, self._pointer, self._path)
        alarm = controller.alarm
        self.screen.label(self._tool, alarm or self._note or self._status(), alarming=bool(alarm))
