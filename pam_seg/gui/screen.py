"""The annotation window's looks: two pictures, buttons, a slider and two lines of text."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from matplotlib.widgets import Slider

from pam_seg.gui.viewport import Point, Viewport
from pam_seg.plots import look, panels

if TYPE_CHECKING:
    from pam_seg.segmentation import Hints

TOOL_COLOURS = {"f": look.FOREGROUND, "b": look.BACKGROUND, "x": look.BOX, "e": look.RULE}
_BUTTONS = {
    "f": "Foreground",
    "b": "Background",
    "x": "Box",
    "e": "Eraser",
    "u": "Undo",
    "r": "Redo",
    "n": "Next click",
    "s": "Save",
    "q": "Close",
}
_KEYS = (
    "drag: paint     right-drag: the other class     [ ]: brush size     "
    "wheel or + -: zoom     middle-drag: pan     0: whole image"
)
_VOLUME_KEYS = "\nup, down: slice     a: axis     i, o: the box's first and last slice"


class Screen:
    """Draws the state of the annotation window; it decides nothing."""

    def __init__(
        self, figure: Figure, image: np.ndarray, missing: np.ndarray | None, view: Viewport
    ) -> None:
        self._figure, self._image, self._missing, self._view = figure, image, missing, view
        self._limits = look.value_range(image)
        is_volume = view.axis is not None
        bottom = 0.18 if is_volume else 0.11
        self.axes = [figure.add_axes((x, bottom, 0.48, 0.86 - bottom)) for x in (0.015, 0.505)]
        self._pictures = [axes.imshow([[0]], interpolation="nearest") for axes in self.axes]
        self._rings = [self._ring(axes) for axes in self.axes]
        for axes, title in zip(self.axes, ("Hints and outline", "Probability"), strict=True):
            axes.set(xticks=[], yticks=[], autoscale_on=False)
            axes.set_title(title, loc="left", fontsize=11, color=look.INK)
        self._add_colour_bar(bottom)
        self.buttons = {key: self._button(number, key) for number, key in enumerate(_BUTTONS)}
        self.slider = None
        if is_volume:
            self.slider = Slider(
                figure.add_axes((0.06, 0.125, 0.6, 0.03)), "Slice ", 0, 1, valstep=1
            )
            self.slider.vline.set_visible(False)
        figure.text(0.015, 0.015, _KEYS + _VOLUME_KEYS * is_volume, size=9, color=look.FAINT_INK)
        self.status = figure.text(
            0.015, bottom - (0.1 if is_volume else 0.055), "", parse_math=False, wrap=True
        )
        self.status.set_backgroundcolor(look.PAPER)  # A long message runs over the colour bar.

        # The pointer's traces are blitted over a copy of the rest, so that painting keeps up.
        self._path = self.axes[0].plot([], [], solid_capstyle="round", animated=True)[0]
        self._brush = Ellipse((0, 0), 1, 1, fill=False, linewidth=1.5, animated=True)
        self.axes[0].add_patch(self._brush)
        self._backdrop: Any = None
        figure.canvas.mpl_connect("draw_event", self._keep_backdrop)

    def show(
        self,
        hints: "Hints",
        mask: np.ndarray | None,
        probability: np.ndarray | None,
        suggestion: np.ndarray | None,
    ) -> None:
        """Draw the visible pixels at the screen's resolution, however large the image is."""
        view, plane = self._view, self._view.plane
        rows, columns = plane.window
        extent = columns.start - 0.5, columns.stop - 0.5, rows.stop - 0.5, rows.start - 0.5
        for axes in self.axes:
            axes.set(xlim=extent[:2], ylim=extent[2:], aspect=view.steps[0] / view.steps[1])
            axes.apply_aspect()
        width, height = (max(1, round(side)) for side in self.axes[0].bbox.size)
        left = panels.photo(plane.of(self._image), self._limits, (width, height))
        if self._missing is not None:
            left = panels.without_missing(left, plane.of(self._missing))
        right = left.point(lambda level: 190 + level // 4)
        left = panels.hinted(left, hints, plane, view.shape)
        if mask is not None:
            left = panels.outlined(left, plane.of(mask), dim=False)
        if probability is not None:
            right = panels.heat_map(plane.of(probability), look.PROBABILITY_RAMP, (width, height))
        point = None if suggestion is None else view.locate(suggestion)
        for picture, pixels, ring in zip(self._pictures, (left, right), self._rings, strict=True):
            picture.set(data=np.asarray(pixels), extent=extent)
            ring.set_data(([], []) if point is None else ([point[1]], [point[0]]))
        if self.slider is not None:
            self.slider.valmax = view.depth - 1
            self.slider.ax.set_xlim(0, max(1, view.depth - 1))
            self.slider.eventson = False
            self.slider.set_val(view.index)
            self.slider.eventson = True
            self.slider.valtext.set_text(f"{view.index} along axis {view.axis}")

    def label(self, tool: str, status: str, *, alarming: bool) -> None:
        """Highlight the tool in use, set the status line, and redraw."""
        for key, button in self.buttons.items():
            button.set_facecolor(TOOL_COLOURS[key] if key == tool else "#f4f5f7")
            button.spines[:].set_color(look.INK if key == tool else look.RULE)
        self.status.set(text=status, color="#c4121f" if alarming else look.INK)
        self._figure.canvas.draw_idle()

    def trace(self, tool: str, radius: float, pointer: Point | None, path: list[Point]) -> None:
        """Show the brush at `pointer`, and the stroke or box that is being dragged."""
        axes, steps = self.axes[0], self._view.steps
        width = 2 * radius / steps[1] * axes.bbox.width / np.ptp(axes.get_xlim())
        if tool == "x" and path:
            (top, left), (bottom, right) = path[0], path[-1]
            path = [(top, left), (top, right), (bottom, right), (bottom, left), (top, left)]
        self._path.set_data([point[1] for point in path], [point[0] for point in path])
        self._path.set_color(TOOL_COLOURS[tool])
        self._path.set_linewidth(2 if tool == "x" else max(1.5, width * 72 / self._figure.dpi))
        self._brush.set_visible(pointer is not None and tool != "x")
        if pointer is not None:
            self._brush.set(center=pointer[::-1], edgecolor=TOOL_COLOURS[tool])
            self._brush.set(height=2 * radius / steps[0], width=2 * radius / steps[1])
        canvas: Any = self._figure.canvas
        if self._backdrop is None:
            canvas.draw_idle()
        else:
            canvas.restore_region(self._backdrop)
            self._draw_traces()
            canvas.blit(axes.bbox)

    def _keep_backdrop(self, _: object) -> None:
        canvas: Any = self._figure.canvas
        if canvas.supports_blit:
            self._backdrop = canvas.copy_from_bbox(self._figure.bbox)
        self._draw_traces()

    def _draw_traces(self) -> None:
        self.axes[0].draw_artist(self._path)
        self.axes[0].draw_artist(self._brush)

    def _ring(self, axes: Axes) -> Any:
        return axes.plot([], [], "o", color=look.SUGGESTION, ms=17, mew=2.5, fillstyle="none")[0]

    def _button(self, number: int, key: str) -> Axes:
        pitch = 0.975 / len(_BUTTONS)
        axes = self._figure.add_axes((0.015 + number * pitch, 0.925, pitch - 0.005, 0.055))
        axes.set(xticks=[], yticks=[])
        axes.text(0.5, 0.5, f"{_BUTTONS[key]} ({key})", ha="center", va="center", size=10)
        return axes

    def _add_colour_bar(self, bottom: float) -> None:
        bar = self._figure.add_axes((0.845, bottom - 0.035, 0.13, 0.018))
        colours = ListedColormap(look.PROBABILITY_RAMP / 255)
        bar.imshow([np.arange(256)], colours, aspect="auto", extent=(0, 1, 0, 1))
        bar.set(xticks=[0, 0.5, 1], yticks=[], frame_on=False)
        bar.tick_params(length=0, labelsize=8, labelcolor=look.FAINT_INK)
