"""Bring an image to the scale of values on which a classifier was trained.

Stretching each image to its own range bears a change of exposure, but turns the noise of an empty
field into objects. So the scale of the training images is kept, unless another one makes the
image's patches look clearly more like theirs.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from pam_seg._util.types import Floats
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.colours import Range, range_of

_SIDE = {2: 6, 3: 4}  # of a patch
_PATCHES = 500
_KEPT_PATCHES = 1500
_CLEARLY = 0.7
_SHOWS = 15  # a range of so many times the grain is more than noise
_SQUEEZED = 3


class Survey(NamedTuple):
    """An image's own range, and the means and deviations (patches, channels) of small patches."""

    own: Range
    means: Floats
    deviations: Floats

    @classmethod
    def of(cls, image: CheckedImage) -> "Survey":
        """Survey an image, or all that it is a crop of, leaving out patches with missing pixels."""
        image = image.source[0] if image.source else image
        shape, ndim = np.array(image.shape), len(image.shape)
        sides = np.minimum(_SIDE[ndim], shape)
        # Multiples of irrational numbers spread the patches evenly, in any shape.
        shares = np.outer(np.sqrt([2, 3, 5][:ndim]), np.arange(_PATCHES)) % 1
        corners = (shares * (shape - sides + 1)[:, None]).astype(int)
        places = tuple(corners[..., None] + np.indices(sides).reshape(ndim, 1, -1))
        patches = image.pixels[places].astype(float)
        if image.missing is not None and not (gappy := image.missing[places].any(axis=1)).all():
            patches = patches[~gappy]
        return cls(range_of(image.pixels), patches.mean(axis=1), patches.std(axis=1))

    def looks(self, scale: Range) -> Floats:
        """Return the patches as points (patches, 2 * channels) under a scale."""
        span = np.where(scale.span > 0, scale.span, np.inf)
        means = ((self.means - scale.low) / span).clip(-1, 2)
        return np.hstack([means / 0.05, np.log(self.deviations / span + 0.004) / 0.3])

    def backdrop(self) -> Range:
        """Return the level and the grain of the quietest patches, which an empty field has too."""
        unrest = (self.deviations / np.where(self.own.span > 0, self.own.span, np.inf)).sum(axis=1)
        quiet = unrest <= np.median(unrest)
        return Range(
            np.median(self.means[quiet], axis=0), np.median(self.deviations[quiet], axis=0)
        )


@dataclass(frozen=True, eq=False)
class Exposure:
    """The training images' `usual` scale, their `backdrop`, and their patches' `looks`."""

    usual: Range
    backdrop: Range
    looks: Floats

    @classmethod
    def of(cls, surveys: list[Survey]) -> "Exposure":
        """Take the scale of the image that shows most, and add the others' patches under theirs."""

        def contrast(survey: Survey) -> float:
            span = float(survey.own.span.max())
            return span and span / (float(survey.backdrop().span.max()) + 0.01 * span)

        first, *others = sorted(surveys, key=contrast, reverse=True)
        exposure = cls(first.own, first.backdrop(), first.looks(first.own))
        for survey in others:
            looks = np.vstack([exposure.looks, survey.looks(exposure.scale_for(survey))])
            exposure = replace(exposure, looks=looks)
        return replace(
            exposure, looks=exposure.looks[:: len(exposure.looks) // _KEPT_PATCHES + 1].round(2)
        )

    def scale_for(self, survey: Survey) -> Range:
        """Return the usual scale, the image's own, or that which matches its backdrop."""
        level, grain = survey.backdrop()
        gain = np.divide(
            grain, self.backdrop.span, np.ones_like(grain), where=self.backdrop.span > 0
        )
        matched = Range(level - gain * (self.backdrop.low - self.usual.low), gain * self.usual.span)
        known, best, least = KDTree(self.looks), self.usual, np.inf
        # Anything looks like an empty field once it is squeezed, so what clearly shows must not be.
        span = survey.own.span.max()
        squeezed = _SHOWS * grain.max() < span < matched.span.max() / _SQUEEZED
        for scale in (self.usual, survey.own, *([] if squeezed else [matched])):
            oddness = np.log1p(known.query(survey.looks(scale))[0] ** 2).mean() + 0.05
            if oddness < _CLEARLY * least and (scale is self.usual or scale.span.any()):
                best, least = scale, oddness
        return best

    def state(self) -> dict[str, Any]:
        """Return the exposure in types that JSON has."""
        return {name: np.array(values).tolist() for name, values in vars(self).items()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Exposure":
        """Return the exposure with this `state`."""
        usual, backdrop = (Range(*np.array(state[name], float)) for name in ("usual", "backdrop"))
        return cls(usual, backdrop, np.array(state["looks"], float))
