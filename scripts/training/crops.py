"""An endless stream of crops with made-up hints, framed as the predictor will frame them."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pam_seg.segmentation.framing import reach_around
from pam_seg.segmentation.learning.simulation import SimulatedUser
from pam_seg.segmentation.predictors.convnet.encoding import FRAMED, Crop, tightness_at
from scripts.training.datasets import SETS, objects_of, read_set
from scripts.training.scenes import Painter, blurred, field, log_uniform

_SYNTHETIC_SHARE = 27
_CROPS_A_SCENE = 8
_MODES = {"box": 28, "click": 31, "strokes": 16, "slice": 13, "guess": 5, "tile": 5, "trimap": 2}


@dataclass(frozen=True, eq=False)
class Lesson:
    """A crop, its truth, where that is known, and the object's area beyond the crop."""

    crop: Crop
    truth: np.ndarray
    known: np.ndarray
    beyond: float
    mode: str


@dataclass(frozen=True, eq=False)
class Subject:
    """An object in a 2-D image; `box` is (2, 2): its lower and its upper corner."""

    image: np.ndarray
    mask: np.ndarray
    unscored: np.ndarray | None
    box: np.ndarray
    photo: bool = False
    fine: bool = False
    #: Whether the object is what surrounds everything else.
    backdrop: bool = False
    #: On a volume's slice: the volume's box, and the slice's place in it from -1 to 1.
    section: tuple[np.ndarray, float] | None = None


def depth_of(mask):
    inner = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    return inner - cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5).clip(0, 1e3)


def corners_of(mask):
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([[y, x], [y + height, x + width]], float)


def resized(values, shape):
    method = cv2.INTER_AREA if values.size > 1.5 * np.prod((*shape, *values.shape[2:])) else 1
    return cv2.resize(values, tuple(shape)[::-1], interpolation=method)


class Subjects:
    """Draws objects from the labelled sets, from slices of volumes and from synthetic scenes."""

    def __init__(self, data, rng):
        self.rng = rng
        self.sets = {
            name: [(item, found) for item in items if (found := objects_of(item.labels))]
            for name in SETS
            if (items := list(read_set(data, name, held_out=False)))
        }
        shares = np.array([*(SETS[name].share for name in self.sets), _SYNTHETIC_SHARE])
        self.shares = shares / shares.sum()
        photos, masks = (
            [item for item, _ in self.sets[name]] for name in ("train/coco", "train/ecssd")
        )
        self.painter = Painter.of(photos, masks, rng)
        self.scenes = [self._scene() for _ in range(40)]

    def _scene(self):
        while True:
            image, labels = self.painter.scene()
            if found := objects_of(labels):
                return image, labels, found

    def draw(self):
        rng = self.rng
        name = [*self.sets, None][rng.choice(len(self.shares), p=self.shares)]
        if name is None:
            if rng.random() < 1 / _CROPS_A_SCENE:
                self.scenes = [*self.scenes[1:], self._scene()]
            image, labels, found = self.scenes[rng.integers(len(self.scenes))]
            surrounding = rng.random() < 0.04 and (labels == 0).mean() > 0.3
            mask = labels == (0 if surrounding else found[rng.integers(len(found))][0])
            return Subject(image, mask, None, corners_of(mask), fine=True, backdrop=surrounding)
        item, found = self.sets[name][rng.integers(len(self.sets[name]))]
        weights = np.array([size for *_, size in found]) ** 0.3
        number, box, _ = found[rng.choice(len(found), p=weights / weights.sum())]
        if item.labels.ndim == 3:
            return self._section(item, number, box)
        mask, unscored = item.labels == number, item.labels < 0
        if name in ("train/ecssd", "train/clothes") and rng.random() < 0.6:
            _, pieces, facts, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
            largest = pieces == 1 + facts[1:, cv2.CC_STAT_AREA].argmax()
            mask, unscored = largest, unscored | (mask & ~largest)
        return Subject(item.image, mask, unscored, corners_of(mask), *SETS[name][1:4:2])

    def _section(self, item, number, box):
        """Return a slice through an object's box, with square pixels."""
        rng = self.rng
        axis = rng.integers(3) if rng.random() < 0.6 else 2 - int(np.argmax(item.spacing[::-1]))
        others = [other for other in range(3) if other != axis]
        start, stop = box[axis].start, box[axis].stop
        index = int(np.clip(start + (stop - start) * rng.uniform(-0.08, 1.08), 0, None))
        where = (slice(None),) * axis + (min(index, item.labels.shape[axis] - 1),)
        zoom = np.take(item.spacing, others) / min(item.spacing)
        shape = np.round(item.labels[where].shape * zoom).astype(int)
        image = resized(item.image[where].astype(np.float32), shape)[..., None]
        mask = resized((item.labels[where] == number).astype(np.float32), shape) > 0.5
        outer = np.array([(box[other].start, box[other].stop) for other in others]).T * zoom
        place = (2 * index + 1 - start - stop) / (stop - start) / 1.12
        return Subject(image, mask, None, corners_of(mask), section=(outer, place))


class Lessons:
    """Turns subjects into lessons."""

    def __init__(self, subjects):
        self.subjects, self.rng = subjects, subjects.rng
        self.shares = np.array(list(_MODES.values())) / sum(_MODES.values())

    def draw(self, side):
        while True:
            subject, mode = self.subjects.draw(), self.rng.choice(list(_MODES), p=self.shares)
            if subject.section and (self.rng.random() < 0.5 or subject.mask.sum() < 20):
                mode = "slice"
            if subject.backdrop:
                mode = self.rng.choice(["click", "strokes"])
            if (mode != "tile" or subject.fine) and (
                lesson := getattr(self, f"_{mode}")(subject, side)
            ):
                return self._turned(lesson, subject.photo)

    def _view(self, subject, window, side, mode, box=None):
        """Return the lesson that shows `window` (2, 2) of the subject, so far without marks."""
        shape = np.array(subject.mask.shape)
        low = np.clip(np.floor(window[0]), 0, shape - 2).astype(int)
        high = np.clip(np.ceil(window[1]), low + 2, shape).astype(int)
        part = tuple(map(slice, low, high))
        image = resized(subject.image[part], (side, side)).reshape(side, side, -1)
        inside = subject.mask[part]
        truth = resized(inside.astype(np.float32), (side, side))
        known = np.ones((side, side), bool)
        if subject.unscored is not None and subject.unscored[part].any():
            known = resized(subject.unscored[part].astype(np.float32), (side, side)) < 0.5
        beyond = (np.count_nonzero(subject.mask) - np.count_nonzero(inside)) * side**2 / inside.size
        if box is not None:
            ends = np.round((box - low) * side / (high - low)).clip(0, side).astype(int)
            box = tuple(slice(min(a, side - 1), max(b, a + 1)) for a, b in ends.T)
            within = np.zeros((side, side), bool)
            within[box] = True
            truth, beyond = truth * within, 0
        rim = (low[0] == 0, high[0] == shape[0], low[1] == 0, high[1] == shape[1])
        blank = np.zeros((side, side), bool)
        crop = Crop(self._recoloured(image, subject.photo), blank, blank, box, rim=rim)
        return Lesson(crop, truth, known, beyond, mode)

    def _recoloured(self, image, photo):
        rng = self.rng
        planes = np.ascontiguousarray(image.transpose(2, 0, 1), np.float32)
        if rng.random() < (0.2 if photo else 0.45):
            planes = planes.mean(axis=0, keepdims=True)
        elif len(planes) == 3 and rng.random() < (0.12 if photo else 0.6):
            planes = planes[rng.permutation(3)]
        elif len(planes) == 3 and rng.random() < 0.4:
            planes += (planes.mean(axis=0) - planes) * np.float32(rng.uniform(-0.4, 0.6))
        if rng.random() < 0.3:
            planes = (planes - planes.min()) ** np.float32(log_uniform(rng, 0.65, 1.6))
        if rng.random() < (0.06 if photo else 0.3):
            planes = -planes
        if rng.random() < 0.12:
            grain = field(rng, rng.choice([1, 1, 2, 3]), planes.shape[1:])
            planes += grain * (planes.std() * log_uniform(rng, 0.08, 0.7))
        if rng.random() < 0.03:
            hot = field(rng, rng.choice([1, 1.5, 2.5]), planes.shape[1:]) > rng.uniform(1.9, 2.7)
            planes[:, hot] += 8 * planes.std()
        return planes

    def _turned(self, lesson, photo):
        """Flip a lesson, and unless it is a photo perhaps turn it."""
        crop, (across, down, swap) = lesson.crop, self.rng.random(3) < 0.5
        if photo and self.rng.random() < 0.85:
            down = swap = False

        def turned(values):
            values = values[..., :: -1 if down else 1, :: -1 if across else 1]
            return np.ascontiguousarray(values.swapaxes(-1, -2) if swap else values)

        side, box, rim = len(lesson.truth), crop.box, [crop.rim[:2], crop.rim[2:]]
        flips, order = (down, across), -1 if swap else 1
        if box:
            ends = zip(box, flips, strict=True)
            box = tuple(slice(side - s.stop, side - s.start) if f else s for s, f in ends)[::order]
        rim = [ends[::-1] if flip else ends for ends, flip in zip(rim, flips, strict=True)][::order]
        guess = None if crop.guess is None else turned(crop.guess)
        arrays = map(turned, (crop.colours, crop.foreground, crop.background))
        crop = Crop(*arrays, box, crop.tightness, guess, (*rim[0], *rim[1]))
        return replace(lesson, crop=crop, truth=turned(lesson.truth), known=turned(lesson.known))

    def _around(self, box, margin):
        reach = reach_around(box[1] - box[0], margin) + 2
        return box + np.array([-reach, reach])

    def _box(self, subject, side):
        rng = self.rng
        slack = rng.choice([0.04, 0.12, 0.3], p=[0.3, 0.58, 0.12])
        shares = rng.uniform(-0.1, 1, (2, 2)) * slack
        if rng.random() < 0.08:  # the box cuts the object
            shares[rng.integers(2), rng.integers(2)] = -rng.uniform(0.05, 0.5)
        box = subject.box + np.round(shares * np.ptp(subject.box, axis=0)) * [[-1], [1]]
        lesson = self._view(subject, self._around(box, rng.uniform(0.1, 0.24)), side, "box", box)
        return self._marked(lesson, "strokes") if rng.random() < 0.05 else lesson

    def _framed(self, subject, side, mode):
        """View the subject as if round an earlier, imperfect answer."""
        errors = self.rng.normal(0, self.rng.choice([0.05, 0.12, 0.3]), (2, 2)).clip(-0.35, 1)
        box = subject.box + errors * np.ptp(subject.box, axis=0) * [[-1], [1]]
        lesson = self._view(subject, self._around(box, 0.25), side, mode)
        crop = replace(lesson.crop, box=(slice(0, side),) * 2, tightness=FRAMED)
        return replace(lesson, crop=crop)

    def _searching(self, subject, side, mode, ratios):
        """View the subject at a scale that says nothing about its size."""
        rng, size = self.rng, np.ptp(subject.box, axis=0).max()
        part = tuple(slice(int(a), int(b)) for a, b in subject.box.T)
        step = int(size // 48) + 1
        place = subject.box[0] + (self._clicked(subject.mask[part][::step, ::step]) + 0.5) * step
        shape = np.array(subject.mask.shape)
        sides = np.minimum(max(size * log_uniform(rng, *ratios), 16), shape)
        jitter = rng.normal(0, rng.choice([0, 0.12]), 2).clip(-0.35, 0.35)
        low = np.clip(place + (jitter - 0.5) * sides, 0, shape - sides).round()
        lesson = self._view(subject, np.array([low, low + sides]), side, mode)
        return lesson, tuple(((place - low) * side / np.ceil(sides)).astype(int).clip(0, side - 1))

    def _clicked(self, mask):
        depth = depth_of(np.ascontiguousarray(mask))
        deep = np.argwhere(depth >= min(depth.max(), self.rng.choice([1, 0.7, 0.3]) * depth.max()))
        return deep[self.rng.integers(len(deep))]

    def _click(self, subject, side):
        if self.rng.random() < 0.6:
            lesson, place = self._searching(subject, side, "click", (0.45, 9))
        else:
            lesson = self._framed(subject, side, "click")
            place = tuple(self._clicked(lesson.truth > 0.5))
        if lesson.truth[place] < 0.3:
            return None
        foreground = np.zeros((side, side), bool)
        foreground[place] = True
        background = np.zeros((side, side), bool)
        if subject.backdrop and (lesson.truth < 0.3).any():
            background[tuple(self._clicked(lesson.truth < 0.3))] = True
        crop = replace(lesson.crop, foreground=foreground, background=background)
        return replace(lesson, crop=crop)

    def _strokes(self, subject, side):
        if self.rng.random() < 0.4:
            lesson = self._searching(subject, side, "strokes", (0.8, 5))[0]
        else:
            lesson = self._framed(subject, side, "strokes")
        return self._marked(lesson, "strokes")

    def _trimap(self, subject, side):
        return self._marked(self._framed(subject, side, "trimap"), "trimap")

    def _marked(self, lesson, style):
        truth = lesson.truth > 0.5
        if not 12 < np.count_nonzero(truth) < truth.size - 12:
            return None
        user = SimulatedUser(truth, self.rng)
        user.depth = depth_of(truth)  # the same, but quicker
        hints = user.trimap() if style == "trimap" else user.scribbles()
        if not hints.foreground.any():
            return None
        crop = replace(lesson.crop, foreground=hints.foreground, background=hints.background)
        return replace(lesson, crop=crop)

    def _slice(self, subject, side):
        """A slice through a volume's box, where the object may be small or absent."""
        rng = self.rng
        if subject.section:
            box, place = subject.section
            box = box + rng.uniform(-0.05, 0.15, (2, 2)) * np.ptp(box, axis=0) * [[-1], [1]]
        else:
            place = rng.uniform(-1, 1) * (rng.random() < 0.8)
            filled = np.sqrt(1 - place**2) * np.exp(rng.normal(-0.2, 0.15) + rng.normal(0, 0.1, 2))
            sides = np.ptp(subject.box, axis=0)
            spare = sides / filled.clip(0.15, 0.97) - sides
            before = spare * rng.beta(2, 2, 2)
            box = subject.box + np.array([-before, spare - before])
            if rng.random() < 0.02 + 0.9 * abs(place) ** 7:
                box += rng.random(2) * subject.mask.shape - box.mean(axis=0)
                part = tuple(slice(max(int(a), 0), max(int(b), 0)) for a, b in box.T)
                if subject.mask[part].any():
                    return None
        lesson = self._view(subject, self._around(box, rng.uniform(0.1, 0.24)), side, "slice", box)
        guess = None
        if abs(place) > 0.2 and rng.random() < 0.65:  # what slices along the other axes found
            rough, guess = self._roughened(lesson.truth, 0.025), np.zeros((side, side), np.float32)
            for axis in rng.permutation(2)[: rng.integers(1, 3)]:
                ends = lesson.crop.box[axis]
                count = rng.choice([1, 1, 3])
                for share in (np.arange(count) + rng.uniform(0.3, 0.7, count)) / count:
                    at = int(ends.start + share * (ends.stop - ends.start))
                    line = (slice(None),) * axis + (slice(max(at - 1, 0), at + 2),)
                    guess[line] = rough[line]
        elif rng.random() < 0.25:
            guess = self._roughened(lesson.truth, 0.05)
        tightness = tightness_at(place)
        return replace(lesson, crop=replace(lesson.crop, tightness=tightness, guess=guess))

    def _roughened(self, truth, slip):
        """Return a guess from -1 to 1 whose outline is off by about `slip` of the crop."""
        rng, side = self.rng, len(truth)
        slip *= side * log_uniform(rng, 0.3, 1.6)
        logit = depth_of(truth > 0.5).clip(-4 * slip, 4 * slip) / slip + rng.normal(0, 0.4)
        logit += field(rng, side * log_uniform(rng, 0.05, 0.3), truth.shape)
        logit += 3 * rng.random() ** 3 * field(rng, side / 4, truth.shape)
        logit = blurred(logit.astype(np.float32), np.clip(slip * rng.random(), 0.3, 3))
        return np.tanh(logit * np.float32(log_uniform(rng, 0.4, 2.5)))

    def _guess(self, subject, side):
        lesson = self._framed(subject, side, "guess")
        return replace(lesson, crop=replace(lesson.crop, guess=self._roughened(lesson.truth, 0.02)))

    def _tile(self, subject, side):
        """A close view of a part of the outline, with the answer from afar as the guess."""
        rng, size = self.rng, np.ptp(subject.box, axis=0).max()
        reach = max(size * log_uniform(rng, 0.2, 0.9), 56) / 2
        outline = cv2.findContours(subject.mask.view(np.uint8), 1, cv2.CHAIN_APPROX_NONE)[0]
        points = np.concatenate(outline)[:, 0, ::-1]
        centre = points[rng.integers(len(points))] + rng.uniform(-0.7, 0.7, 2) * reach
        lesson = self._view(subject, centre + np.array([[-reach], [reach]]), side, "tile")
        afar = blurred(lesson.truth, rng.uniform(0.5, 3.5))  # thin parts are lost
        crop = replace(lesson.crop, guess=self._roughened(afar, 0.02))
        return replace(lesson, crop=crop, beyond=0)

    def corrected(self, lesson, logit):
        """Return the lesson again, with marks where the answer `logit` is most wrong."""
        rng, crop, truth = self.rng, lesson.crop, lesson.truth > 0.5
        marks = [crop.foreground.copy(), crop.background.copy()]
        errors = (truth & (logit < 0) & lesson.known, ~truth & (logit > 0) & lesson.known)
        depths = np.array([depth_of(error) for error in errors])
        if depths.max() < 1.5:
            return None
        for _ in range(rng.choice([1, 1, 2, 3])):
            label, y, x = np.unravel_index(depths.argmax(), depths.shape)
            deepest = depths[label, y, x]
            if deepest < 1:
                break
            reach = int(3 * deepest) + 1
            near = np.s_[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach]
            marks[label][y, x] = True
            if rng.random() < 0.2:  # a dab rather than a click
                marks[label][near] |= depths[label][near] > 0.7 * deepest
            depths[label][near] = 0
        crop = replace(crop, foreground=marks[0] & ~marks[1], background=marks[1])
        return self._turned(replace(lesson, crop=crop), photo=True)
