"""The mask, the probability, the uncertainty and the suggested click as layers."""

from typing import Any

import numpy as np
from napari.layers import Image, Labels, Points
from napari.utils.colormaps import Colormap, label_colormap

from pam_seg.gui.controller import Controller
from pam_seg.gui.napari_plugin.hint_layers import label_colours
from pam_seg.plots import look


class ResultLayers:
    """Layers of this spatial shape, under the `placement` of the image's layer."""

    def __init__(self, shape: tuple[int, ...], place: dict[str, Any]) -> None:
        self._no_labels, self._no_values = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        self.probability, self.uncertainty = (
            Image(
                self._no_values,
                name=name,
                rgb=False,
                colormap=Colormap(ramp / 255, name=f"pam_seg {name}"),
                contrast_limits=(0, 1),
                opacity=0.8,
                visible=False,
                **place,
            )
            for name, ramp in (
                ("probability", look.PROBABILITY_RAMP),
                ("uncertainty", look.UNCERTAINTY_RAMP),
            )
        )
        self.mask = Labels(self._no_labels, name="mask", opacity=0.35, **place)
        self.suggestion = Points(
            ndim=len(shape),
            name="suggested click",
            size=max(3, max(shape) / 30),
            face_color="transparent",
            border_color=look.SUGGESTION,
            border_width=0.15,
            **place,
        )
        self._is_hinted: bool | None = None

    @property
    def layers(self) -> list[Any]:
        """The four layers, from the bottom up."""
        return [self.probability, self.uncertainty, self.mask, self.suggestion]

    def show(self, controller: Controller, *, is_hinted: bool) -> None:
        """Show the newest result; if it `is_hinted`, each object in the colour of its hints."""
        found, sampled = controller.objects, controller.sampled
        for layer, data, blank in (
            (self.mask, found and found.labels, self._no_labels),
            (self.probability, sampled and sampled.probability, self._no_values),
            (self.uncertainty, sampled and sampled.uncertainty, self._no_values),
        ):
            if layer.data is not (data := blank if data is None else data):
                layer.data = data
        if is_hinted != self._is_hinted:
            self.mask.colormap = label_colours() if is_hinted else label_colormap(49)
            self._is_hinted = is_hinted
        point = controller.update.suggestion
        self.suggestion.data = np.reshape([] if point is None else point, (-1, self.mask.ndim))
        self.suggestion.selected_data = set()
        self.mask.editable = self.suggestion.editable = False  # The next result would undo it.
