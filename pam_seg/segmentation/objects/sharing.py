"""Share out the pixels that several objects claim."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pam_seg._util.types import Box, Floats, Mask
from pam_seg.segmentation.images.windows import within
from pam_seg.segmentation.objects.patches import Patch


@dataclass(frozen=True, eq=False)
class Claim:
    """What one object's cuts hold: the mask first, then each sample; None where that is empty.

    `remoteness` says how weak the claim is to each pixel of `window`, which holds them all.
    """

    patches: list[Patch | None]
    window: Box
    remoteness: Floats


class Arbiter:
    """Gives each pixel to the strongest of its claimants, at a cost that follows the patches."""

    def __init__(self, claims: Sequence[Claim], shape: tuple[int, ...]) -> None:
        self._claims = claims
        self._owner, self._remoteness = np.zeros(shape, np.int32), np.zeros(shape, np.float32)

    def shares(self, cut: int) -> Iterator[tuple[int, Box, Mask]]:
        """Yield each object's index, and the window and mask that it keeps of its patch `cut`."""
        patches = [(i, patch) for i, c in enumerate(self._claims) if (patch := c.patches[cut])]
        for index, patch in patches:
            claim, window = self._claims[index], patch.window
            owner, best = self._owner[window], self._remoteness[window]
            own = claim.remoteness[within(window, claim.window)]
            won = patch.unpacked() & ((owner == 0) | (own < best))
            owner[won], best[won] = index + 1, own[won]
        for index, patch in patches:
            kept = self._owner[patch.window] == index + 1
            self._owner[patch.window][kept] = 0
            yield index, patch.window, kept
