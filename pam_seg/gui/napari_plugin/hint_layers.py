"""Hints as a Labels, a Points and a Shapes layer."""

from typing import Any

import numpy as np
from napari.layers import Labels, Points, Shapes
from napari.utils.colormaps import CyclicLabelColormap

from pam_seg.gui.napari_plugin.boxes import box_around, rectangles
from pam_seg.segmentation import Markup
from pam_seg.segmentation.hint_file import PALETTE
from pam_seg.segmentation.markup import BACKGROUND, FOREGROUND, LAST_LABEL

_COLOURS = np.column_stack([PALETTE / 255, np.arange(len(PALETTE)) > 0])


def label_colours() -> CyclicLabelColormap:
    """Return the colours that the labels have in a hints file."""
    return CyclicLabelColormap(_COLOURS)


class HintLayers:
    """The layers of one image's `Markup`. New clicks and boxes get the label of the brush.

    Parameters
    ----------
    markup : Markup
    place : dict
        The `placement` of the image's layer.
    axis : int or None
        The axis across which a volume's saved boxes are drawn.

    Attributes
    ----------
    strokes : Labels
    clicks : Points
    boxes : Shapes
        These two hold each item's label as the feature "label".
    touched : bool
        Whether any layer may have changed since the last `read`.
    last_object : int
        The label of the object that was last chosen.
    """

    def __init__(self, markup: Markup, place: dict[str, Any], axis: int | None) -> None:
        self._shape, self._probability = markup.strokes.shape, markup.probability
        ndim, size = len(self._shape), max(1, round(max(self._shape) / 100))
        strokes = markup.strokes.copy()
        self.strokes = Labels(
            strokes, name="strokes", colormap=label_colours(), opacity=0.8, **place
        )
        self.strokes.brush_size = size
        self.clicks = Points(
            np.reshape(list(markup.clicks), (-1, ndim)),
            name="clicks",
            features={"label": np.array(list(markup.clicks.values()), int)},
            size=2 * size,
            border_color="white",
            **place,
        )
        drawn = [
            (label, corners)
            for label, box in markup.boxes.items()
            for corners in rectangles(box, self._shape, axis)
        ]
        self.boxes = Shapes(
            [corners for _, corners in drawn] or None,
            ndim=ndim,
            name="boxes",
            features={"label": np.array([label for label, _ in drawn], int)},
            face_color="transparent",
            edge_width=size / 3,
            opacity=1,
            **place,
        )
        self.touched, self.last_object = False, FOREGROUND
        self.strokes.events.selected_label.connect(self._on_label)
        self._labelled = {self.clicks: 0, self.boxes: 0}  # how many items have their label
        for layer in self._labelled:
            self._colour(layer)
            layer.events.data.connect(self._on_items)
            layer.events.features.connect(self._touch)
        # Undo and redo announce themselves only as a new slice to draw.
        for event in "paint", "data", "set_data":
            self.strokes.events[event].connect(self._touch)

    @property
    def layers(self) -> list[Any]:
        """The three layers, from the bottom up."""
        return [self.boxes, self.strokes, self.clicks]

    @property
    def label(self) -> int:
        """What is being drawn: an object's label, or that of the background."""
        return int(self.strokes.selected_label)

    @label.setter
    def label(self, label: int) -> None:
        self.strokes.selected_label = label

    def unused_label(self) -> int:
        """Return the label for a new object."""
        used = {BACKGROUND, *self.read(keep_touched=True).objects}
        if not (free := set(range(1, LAST_LABEL + 1)) - used):
            raise ValueError(
                f"an image holds at most {LAST_LABEL - 1} hinted objects; for more, choose "
                '"Everything like this"'
            )
        return min(free)

    def read(self, *, keep_touched: bool = False) -> Markup:
        """Return a copy of the hints. Clicks and boxes beside the image do not count."""
        self.touched &= keep_touched
        strokes = np.asarray(self.strokes.data)
        if strokes.shape != self._shape:
            raise ValueError(
                f"the strokes have shape {strokes.shape}, not the image's {self._shape}"
            )
        items = {layer: self._items(layer) for layer in self._labelled}
        labels = [label for own in items.values() for label, _ in own]
        if strokes.dtype != np.uint8:
            labels += [strokes.min(), strokes.max()]
        if not all(0 <= label <= LAST_LABEL for label in labels):
            raise ValueError(f"labels must lie between 0 and {LAST_LABEL}")
        clicks = {
            tuple(at.tolist()): label
            for label, point in items[self.clicks]
            if label and ((at := np.floor(point + 0.5).astype(int)) >= 0).all()
            if (at < self._shape).all()
        }
        boxes = {
            label: box
            for label in {label for label, _ in items[self.boxes]} - {0, BACKGROUND}
            if (box := box_around([c for k, c in items[self.boxes] if k == label], self._shape))
        }
        return Markup(strokes.astype(np.uint8), clicks, boxes, self._probability)

    def _items(self, layer: Any) -> list[tuple[int, np.ndarray]]:
        """Return each point or shape with its label, but not one that is still being drawn."""
        labels = layer.features["label"].tolist()[: self._labelled[layer]]
        return list(zip(map(int, labels), layer.data, strict=False))

    def _touch(self, _: object) -> None:
        self.touched = True

    def _on_label(self, _: object) -> None:
        if self.label not in (0, BACKGROUND):
            self.last_object = self.label

    def _on_items(self, event: Any) -> None:
        if str(event.action).endswith("ing"):  # adding, changing or removing: it is not done yet
            return
        layer, self.touched = event.source, True
        for index in range(self._labelled[layer], len(layer.data)):
            if layer is self.boxes:
                self._choose_label_for_box()
            layer.features.loc[layer.features.index[index], "label"] = (
                self.label or self.last_object
            )
            self._labelled[layer] = index + 1
        self._colour(layer)

    def _choose_label_for_box(self) -> None:
        """A second box starts a new object; but in a volume it gives the first its depth."""
        has_box = any(label == self.last_object for label, _ in self._items(self.boxes))
        self.label = self.unused_label() if has_box and len(self._shape) == 2 else self.last_object

    def _colour(self, layer: Any) -> None:
        self._labelled[layer] = len(layer.data)
        if len(layer.data):
            colours = _COLOURS[layer.features["label"].to_numpy(int) % len(_COLOURS)]
            setattr(layer, "face_color" if layer is self.clicks else "edge_color", colours)
