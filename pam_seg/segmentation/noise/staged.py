"""Sample a large window in stages: cut its cells exactly, then place the outline among the pixels.

The noise and the predictions vary only from cell to cell, so a cut of every pixel would spend its
time far from any outline. docs/segmenting.md defines the model.
"""

import math
from collections import deque
from collections.abc import Generator
from contextlib import closing

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.jit import frozen, inline, lean_kernel
from pam_seg._util.memory import affordable_workers
from pam_seg._util.parallel import ordered_map, worker_count
from pam_seg._util.progress import Progress, track
from pam_seg._util.types import Floats, Mask
from pam_seg.cut import Offset, edge_ends
from pam_seg.mrf import GridEnergy, iter_samples
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.images.grids import (
    Coarsening,
    Steps,
    as_volume,
    at_centres,
    interpolate,
    steps_between,
)
from pam_seg.segmentation.images.morphology import dilated
from pam_seg.segmentation.noise.regions import RegionNoise

_LEAST_PIXELS_PER_CELL = 3  # with fewer, stages save little
_MARGIN = 0.2  # the log-odds by which each cell is made to favour the label that the cut gave it
_MOST_PENDING = 4096  # pixels that wait for a second look; more cost another pass
_BYTES_PER_PIXEL = 8  # of each worker: the half-enlarged noise, and the samples that wait


def staging_grid(frame: Frame) -> Coarsening | None:
    """Return the cells on which a frame's samples are cut, or None if those are its pixels."""
    worth = math.prod(frame.shape) >= _LEAST_PIXELS_PER_CELL * math.prod(frame.grid.coarse)
    return frame.grid if worth else None


def coarsened(energy: GridEnergy, mask: Mask, grid: Coarsening) -> GridEnergy:
    """Return an energy on the cells, per pixel, in which the `mask` costs what it does in `energy`.

    With plain means, small objects and holes would cost too much, and samples would drop them.
    """
    inside = at_centres(mask, grid.coarse)
    edges = {o: _cell_weights(own, o, mask, inside, grid) for o, own in energy.edges.items()}
    foreground, background = grid.mean(energy.foreground), grid.mean(energy.background)
    unary = _cell_unary(energy.unary, mask, inside, grid)
    return GridEnergy(unary, edges, foreground=foreground > 0.5, background=background > 0.5)


def _cell_unary(unary: Floats, mask: Mask, inside: Mask, grid: Coarsening) -> Floats:
    """Return the mean unary in each cell, with a pull towards `inside` along the outline.

    In a cell that the outline splits, the two sides cancel in the mean. What the pixels gain by the
    split is lost once the outline moves: when the cell changes, or its neighbours across it do.
    """
    means = grid.mean(unary)
    gain = (means * inside - grid.mean(unary * mask)).clip(0)
    pull = gain + _handed(gain * inside, ~inside) + _handed(gain * ~inside, inside)
    return means + np.where(inside, -pull, pull)


def _cell_weights(
    weights: Floats, offset: Offset, mask: Mask, inside: Mask, grid: Coarsening
) -> Floats:
    """Return the mean weight in each cell or, on the outline, what the pixels' own outline costs.

    That is less, since an outline follows weak edges.
    """
    # Of the edges that lie in a row through a cell, an outline crosses only one.
    width = np.divide(grid.fine, grid.coarse)[np.flatnonzero(offset)].mean()
    outline, paid = _crossed(inside, offset), grid.mean(weights * _crossed(mask, offset))
    return np.where(outline, _handed(paid, outline), grid.mean(weights) / np.float32(width))


def _crossed(mask: Mask, offset: Offset) -> Mask:
    (here, there), crossed = edge_ends(mask.shape, offset), np.zeros(mask.shape, bool)
    np.not_equal(mask[here], mask[there], out=crossed[here])
    return crossed


def _handed(amounts: Floats, takers: Mask) -> Floats:
    """Share out each cell's amount evenly among the `takers` that it is, or touches."""

    def around(values: Floats) -> Floats:
        return ndimage.uniform_filter(values, 3, mode="constant")

    shares = amounts / around(takers.astype(np.float32)).clip(3.0**-takers.ndim)
    return takers * around(shares).clip(0)


def staged_samples(
    energy: GridEnergy,
    mask: Mask,
    grid: Coarsening,
    n_samples: int,
    *,
    noise: RegionNoise,
    rng: int,
    workers: int | None,
    progress: Progress = None,
) -> Generator[Mask, None, None]:
    """Yield a sample in stages for each draw of the noise that `iter_samples` would make."""
    cells, refine = coarsened(energy, mask, grid), _Refiner(energy, mask, grid)
    free, recorder = ~(cells.foreground | cells.background), _Recorder(noise)
    each = _BYTES_PER_PIXEL * energy.unary.size
    workers = affordable_workers(worker_count(workers), each, 0, f"samples of shape {energy.shape}")
    # One worker, so that the noise is recorded in order. The others refine meanwhile.
    cuts = iter_samples(cells, n_samples, noise=recorder, rng=rng, workers=1)
    means = grid.mean(energy.unary)
    least, most = means + np.float32(_MARGIN), means - np.float32(_MARGIN)

    def lifted(labels: Mask) -> tuple[Mask, Floats]:
        """Return a cut with its noise, moved so that no cell's label needs its neighbours."""
        drawn = recorder.draws.popleft()
        moved = np.where(labels, np.maximum(drawn, least), np.minimum(drawn, most))
        return labels, np.where(free, moved, drawn)

    refined = ordered_map(lambda cut: refine(*cut), map(lifted, cuts), workers=workers)
    with closing(refined) as samples:
        yield from track(samples, n_samples, "Sampling", progress)


class _Recorder:
    """A noise that keeps what each cut was given."""

    def __init__(self, noise: RegionNoise) -> None:
        self.noise, self.symmetric, self.stratified = noise, noise.symmetric, noise.stratified
        self.draws: deque[Floats] = deque()

    def __call__(self, rng: np.random.Generator, shape: tuple[int, ...], **place: float) -> Floats:
        drawn = self.noise(rng, shape, **place)
        self.draws.extend((drawn, -drawn) if self.symmetric else (drawn,))
        return drawn


class _Refiner:
    """Turns a cut of the cells, and its noise, into labels that no pixel on the outline improves.

    A *line* is all that shares an index on the first axis. The kernels interpolate between lines
    as they go, so the noise never takes the room of the pixels.
    """

    def __init__(self, energy: GridEnergy, mask: Mask, grid: Coarsening) -> None:
        self.shape, self.foreground = energy.shape, energy.foreground
        self.mask, self.inside = as_volume(frozen(mask)), at_centres(mask, grid.coarse)
        self.rim = dilated(self.inside, 1) & dilated(~self.inside, 1)
        self.bounds = (np.arange(2),) * (3 - mask.ndim) + grid.bounds()
        self.unary = energy.unary.ravel()
        self.free = ~(energy.foreground | energy.background).ravel()
        self.weights = tuple(weights.ravel() for weights in energy.edges.values())
        # An image is a volume whose middle axis has one entry.
        self.sides = np.insert(self.shape, 1, [1] * (3 - len(self.shape)))
        offsets = np.insert(list(energy.edges), [1] * (3 - len(self.shape)), 0, axis=1)
        self.offsets = np.vstack([offsets, -offsets])
        self.strides = self.offsets @ [self.sides[1] * self.sides[2], self.sides[2], 1]
        lines = self.free.reshape(self.shape[0], -1)
        ends = [lines.argmax(axis=1), lines.shape[1] - lines[:, ::-1].argmax(axis=1)]
        #: Where the free pixels of each line start and stop.
        self.spans = np.stack(ends, axis=1) * lines.any(axis=1, keepdims=True)

    def __call__(self, cut: Mask, noise: Floats) -> Mask:
        lines = interpolate(noise, (len(noise), *self.shape[1:])).reshape(len(noise), -1)
        steps = steps_between(len(noise), self.shape[0])
        labels = self.foreground.copy()
        terms = labels.reshape(-1), self.unary, self.free, self.spans, lines, steps
        _threshold(*terms)
        # The mask's outline lies on weak edges, which single flips would not find again.
        unmoved = self.rim & ~dilated(cut != self.inside, 1)
        _copy_cells(as_volume(frozen(unmoved)), *self.bounds, self.mask, as_volume(labels))
        neighbourhood = self.weights, self.sides, self.offsets, self.strides
        words = np.zeros(lines.shape[1] // 8 + 1, np.uint64)
        scratch = words, words.view(bool), np.empty(_MOST_PENDING, np.intp)
        while not _descend(*terms, *neighbourhood, *scratch):
            pass
        return labels


@lean_kernel
def _threshold(
    labels: Mask, unary: Floats, free: Mask, spans: NDArray[np.intp], lines: Floats, steps: Steps
) -> None:
    """Set the free pixels whose noise outweighs their unary."""
    for line in range(len(spans)):
        start, stop = spans[line, 0], spans[line, 1]
        low, high = lines[steps.below[line], start:stop], lines[steps.above[line], start:stop]
        own = slice(line * lines.shape[1] + start, line * lines.shape[1] + stop)
        out, cost, allowed, share = labels[own], unary[own], free[own], steps.share[line]
        for k in range(len(out)):
            out[k] |= allowed[k] & (low[k] + share * (high[k] - low[k]) > cost[k])


@lean_kernel
def _copy_cells(
    cells: Mask,
    zs: NDArray[np.intp],
    ys: NDArray[np.intp],
    xs: NDArray[np.intp],
    mask: Mask,
    labels: Mask,
) -> None:
    """Give the pixels of some cells the mask's labels, given the cells' bounds on each axis."""
    for i in range(cells.shape[0]):
        for j in range(cells.shape[1]):
            for k in range(cells.shape[2]):
                if cells[i, j, k]:
                    for z in range(zs[i], zs[i + 1]):
                        for y in range(ys[j], ys[j + 1]):
                            for x in range(xs[k], xs[k + 1]):
                                labels[z, y, np.uint64(x)] = mask[z, y, np.uint64(x)]


@inline
def _mark_differences(first: Mask, second: Mask, marks: Mask) -> None:
    for k in range(len(marks)):
        marks[k] |= first[k] ^ second[k]


@lean_kernel
def _descend(
    labels: Mask,
    unary: Floats,
    free: Mask,
    spans: NDArray[np.intp],
    lines: Floats,
    steps: Steps,
    weights: tuple[Floats, ...],
    sides: NDArray[np.intp],
    offsets: NDArray[np.intp],
    strides: NDArray[np.intp],
    words: NDArray[np.uint64],
    on_outline: Mask,
    pending: NDArray[np.intp],
) -> bool:
    """Flip free pixels on the outline for as long as that lowers the perturbed energy.

    These are iterated conditional modes (Besag 1986). `words` are `on_outline`, eight at a time.
    Returns whether all is done, which it is unless the stack `pending` ran out of room.
    """
    width, done = lines.shape[1], True
    for line in range(len(spans)):
        start, stop = line * width + spans[line, 0], line * width + spans[line, 1]
        for stride in strides:
            low, high = max(start, -stride), min(stop, len(labels) - stride)
            if low < high:
                marks = on_outline[low - start : high - start]
                _mark_differences(labels[low:high], labels[low + stride : high + stride], marks)
        for word in range((stop - start + 7) // 8):
            if not words[word]:
                continue
            count = 0
            for k in range(8 * word, 8 * word + 8):
                pending[count] = start + k
                count += on_outline[k]
            words[word] = 0
            while count:
                count -= 1
                pixel = pending[count]
                if not free[pixel]:
                    continue
                z, place = divmod(pixel, width)
                near, far = lines[steps.below[z], place], lines[steps.above[z], place]
                cost = np.float64(unary[pixel]) - (near + steps.share[z] * (far - near))
                present = _on_grid(z, place, sides, offsets)
                cost += _coupling(labels, pixel, present, weights, strides)
                if cost == 0 or labels[pixel] == (cost < 0):
                    continue
                labels[pixel] = cost < 0
                if count + len(strides) > len(pending):
                    done = False
                    continue
                for k in range(len(strides)):
                    if present >> k & 1 and labels[pixel + strides[k]] != labels[pixel]:
                        pending[count] = pixel + strides[k]
                        count += 1
    return done


@inline
def _on_grid(z: int, place: int, sides: NDArray[np.intp], offsets: NDArray[np.intp]) -> int:
    """Return a bit for each offset that leads from a place in line `z` to another pixel."""
    (y, x), present = divmod(place, sides[2]), np.intp(0)
    for k in range(len(offsets)):
        present |= (
            (np.uint64(z + offsets[k, 0]) < np.uint64(sides[0]))
            & (np.uint64(y + offsets[k, 1]) < np.uint64(sides[1]))
            & (np.uint64(x + offsets[k, 2]) < np.uint64(sides[2]))
        ) << k
    return int(present)


@inline
def _coupling(
    labels: Mask, pixel: int, present: int, weights: tuple[Floats, ...], strides: NDArray[np.intp]
) -> float:
    """Return how much more a pixel's edges cost if it is foreground than if it is background."""
    total = 0.0
    for k in range(len(weights)):
        ahead, behind = np.uint64(pixel + strides[k]), np.uint64(pixel - strides[k])
        if present >> k & 1:
            total += (1 - 2 * labels[ahead]) * weights[k][np.uint64(pixel)]
        if present >> (k + len(weights)) & 1:
            total += (1 - 2 * labels[behind]) * weights[k][behind]
    return total
