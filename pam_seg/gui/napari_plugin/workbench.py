"""Keep a viewer's layers and a `Session` in step."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pam_seg import files
from pam_seg._util.attempts import EXPECTED_ERRORS
from pam_seg._util.keywords import for_caller
from pam_seg.gui.controller import Controller
from pam_seg.gui.napari_plugin import images
from pam_seg.gui.napari_plugin.hint_layers import HintLayers
from pam_seg.gui.napari_plugin.result_layers import ResultLayers
from pam_seg.gui.session import Session
from pam_seg.plots import look

_log = logging.getLogger(__name__)


class Workbench:
    """The plugin without its panel. `poll` must be called from a timer.

    Attributes
    ----------
    session : Session or None
    hints : HintLayers
    results : ResultLayers
        Those of the open image, while there is a session.
    fault : str
        Why the user's last action failed, if it did.
    loss : str
        What could not be saved when a session ended.
    """

    hints: HintLayers
    results: ResultLayers

    def __init__(self, viewer: Any) -> None:
        self.viewer, self.fault, self.loss = viewer, "", ""
        self.session: Session | None = None
        self._shown: tuple[Path, Controller] | None = None
        self._image: Any = None  # the layer that the others lie over
        self._own_images: list[Any] = []
        self._axis: int | None = None
        self._moved = False
        viewer.layers.events.removing.connect(self._on_removing)
        viewer.dims.events.order.connect(self._on_order)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn what bad input raises into `fault`."""
        self.fault = ""
        try:
            yield
        except EXPECTED_ERRORS as error:
            self.fault = for_caller(str(error))

    def start(self, session: Session, layer: Any = None) -> None:
        """End any session, and show this one: over `layer`, or else in new image layers."""
        self.stop()
        self._clear(keep=layer)
        self.session, self._image = session, layer
        self.poll()

    def start_on_layer(self, layer: Any) -> None:
        """Annotate an image layer that the viewer already has."""
        if self.session is not None and (layer is self._image or layer in self._own_images):
            return
        image = images.image_of(layer)
        self.flush()
        self.start(Session(image, files.annotations_beside(image.path)), layer)

    def start_on_files(self, path: Path) -> None:
        """Annotate an image file, or a folder of them."""
        self.flush()
        self.start(Session.of_path(path))

    def flush(self) -> None:
        """Block until all that is drawn is saved."""
        if self.session is not None:
            self._read_hints()
            self.session.controller.flush()

    def stop(self) -> None:
        """Save what is drawn, and end the session. The layers stay."""
        self._read_hints()
        session, self.session = self.session, None
        try:
            if session is not None:
                session.finish()
        except OSError as error:
            self.fault = self.loss = for_caller(str(error))
            _log.error("%s", self.loss)

    def poll(self, *, wait: bool = False) -> bool:
        """Pass on edits, show results, and tell whether there is anything new."""
        if (session := self.session) is None:
            return False
        changed = self._read_hints()
        if self._moved and self._shows_open_image:
            self._follow_image(session)
        changed |= session.poll(wait=wait)
        if self._shown != (session.image.path, session.controller):
            self._lay_out(session)
            changed = True
        if changed:
            is_hinted = not session.learning and (
                session.model is None or session.model.needs_hints
            )
            self.results.show(session.controller, is_hinted=is_hinted)
        return changed

    def use(self, tool: str) -> None:
        """Take up the tool "paint", "erase", "click" or "box"."""
        others = {"click": (self.hints.clicks, "add"), "box": (self.hints.boxes, "add_rectangle")}
        layer, mode = others.get(tool, (self.hints.strokes, tool))
        if layer not in self.viewer.layers:
            self.viewer.add_layer(layer)
        layer.visible, self.viewer.layers.selection.active = True, layer
        layer.mode = mode

    def go_to(self, position: np.ndarray) -> None:
        """Show the slice of a position in the image, with it in the middle."""
        dims, world = self.viewer.dims, self._image.data_to_world(position)
        dims.set_point(range(dims.ndim - len(world), dims.ndim), world)
        self.viewer.scene.camera.center = [dims.point[axis] for axis in dims.displayed]

    @property
    def _shows_open_image(self) -> bool:
        """False from when the session opens an image until the next `poll`."""
        return bool(self.session and self._shown and self._shown[0] == self.session.image.path)

    def _read_hints(self) -> bool:
        if self.session is None or not self._shows_open_image or not self.hints.touched:
            return False
        before, fault = self.session.controller.markup, self.fault
        with self.reporting():
            self.session.edit(self.hints.read())
        if self.session.controller.markup is before:
            self.fault = self.fault or fault
        return self.session.controller.markup is not before or self.fault != fault

    def _lay_out(self, session: Session) -> None:
        image, last = session.image, self._shown
        if last is None or last[0] != image.path:
            looks = self._looks()
            if last is not None or self._image is None:
                self._clear()
                self._own_images = images.add_image(self.viewer, image)
                self._image = self._own_images[0]
            place, shape = images.placement(self._image), image.shape
            self._axis = look.slicing_axis(shape, self._image.scale) if len(shape) == 3 else None
            self._moved = True  # A layer of the user's has its own scale.
            for name in place:
                self._image.events[name].connect(self._on_moved)
            self.results = ResultLayers(shape, place)
            self.hints = HintLayers(session.controller.markup, place, self._axis)
            for layer in self._layers:
                self.viewer.add_layer(layer)
            for layer, (visible, opacity) in zip(self.results.layers, looks, strict=False):
                layer.visible, layer.opacity = visible, opacity
            self.use("paint")
            if self._own_images:
                self.go_to(np.array(shape) // 2)
                self.viewer.reset_view()
        self._shown = image.path, session.controller
        self.hints.touched = True  # A new controller knows only the hints that reached the disk.

    @property
    def _layers(self) -> list[Any]:
        return [*self.results.layers, *self.hints.layers]

    def _looks(self) -> list[tuple[bool, float]]:
        """Return how the user has set the results to look, which lasts from image to image."""
        layers = [] if self._shown is None else self.results.layers
        return [(layer.visible, layer.opacity) for layer in layers]

    def _clear(self, keep: Any = None) -> None:
        gone = [*self._own_images, *([] if self._shown is None else self._layers)]
        self._shown, self._image, self._own_images = None, None, []
        layers = self.viewer.layers
        if gone := [layer for layer in gone if layer is not keep and layer in layers]:
            with layers.batched_update():  # napari would collect garbage after each one
                for layer in gone:
                    layers.remove(layer)

    def _follow_image(self, session: Session) -> None:
        """Measure by the image layer's scale, and keep all layers over it."""
        self._moved = False
        session.set_spacing(*images.spacing_of(self._image))
        wanted, found = (images.placement(layer) for layer in (self._image, self.results.mask))
        for name, value in wanted.items():
            if not np.array_equal(*(getattr(v, "affine_matrix", v) for v in (value, found[name]))):
                for layer in (*self._own_images[1:], *self._layers):
                    setattr(layer, name, value)

    def _on_moved(self, _: object) -> None:
        self._moved = True

    def _on_removing(self, event: Any) -> None:
        if self.viewer.layers[event.index] is self._image:
            self.stop()

    def _on_order(self, _: object) -> None:
        """Turn a scan upright again when the user slices it along another axis."""
        axis = self.viewer.dims.order[0]
        if self.session and self._shows_open_image and self._own_images and axis != self._axis:
            self._axis = axis
            if len(self.session.image.directions) == 3:
                images.look_along(self.viewer, self.session.image, axis)
