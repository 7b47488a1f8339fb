"""Share out the pixels that several objects claim."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pam_seg._util.types import Floats
from pam_seg.segmentation.images.windows import within
from pam_seg.segmentation.objects.cuts import Cuts

_SURE = 4.0  # between two objects that are surer than this, the hints decide
_NEARNESS = 0.5


@dataclass(frozen=True, eq=False)
class Claim:
    """An object's mask and then its samples, and how weak its claim is to each of their pixels."""

    cuts: Cuts
    weakness: Floats

    @classmethod
    def of(cls, cuts: Cuts, logit: Floats, remoteness: Floats) -> "Claim":
        """Weigh an object's own log-odds at each pixel, and the `remoteness` of its hints.

        A large object spreads its chance more thinly, so it loses to a small one that lies on it.
        """
        size = np.log1p(np.count_nonzero(next(iter(cuts))), dtype=np.float32)
        return cls(cuts, size + _NEARNESS * remoteness - logit.clip(-_SURE, _SURE))


def shares(claims: Mapping[int, Claim]) -> Iterator[tuple[int, Cuts]]:
    """Yield each key with what is left of its cuts, where no stronger claim's same cut holds them.

    Of two equal claims, the earlier is the stronger.
    """
    every = list(claims.values())
    ends = np.array([[(side.start, side.stop) for side in claim.cuts.window] for claim in every])
    for index, (key, claim) in enumerate(claims.items()):
        near = (ends[..., 0] < ends[index, :, 1]) & (ends[..., 1] > ends[index, :, 0])
        window, bits = claim.cuts.window, claim.cuts.bits.copy()
        for other in np.flatnonzero(near.all(axis=1)):
            if other != index:
                rival = every[other]
                ours, theirs = within(rival.cuts.window, window), within(window, rival.cuts.window)
                beats = np.less_equal if other < index else np.less
                stronger = beats(rival.weakness[theirs], claim.weakness[ours])
                bits[:, *ours] &= ~(rival.cuts.bits[:, *theirs] * stronger)
        yield key, replace(claim.cuts, bits=bits)
