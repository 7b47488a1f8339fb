"""`segment` beside OpenCV's grabCut, and the work that surrounds it."""

import warnings

import numpy as np

import pam_seg as ps
from benchmarks.measuring import Rows, duration, seconds, versus
from benchmarks.photos import Photo


def against_grabcut(photos: list[Photo]) -> Rows:
    from benchmarks.grabcut import grabcut  # only this section needs OpenCV

    peer = [seconds(grabcut, *photo, repeats=1) for photo in photos]
    for name, options in {
        "The mask alone": {"n_samples": 0, "workers": 1},
        "With marginals, one core": {"workers": 1},
        "With marginals, all cores": {},
    }.items():
        ours = [seconds(ps.segment, photo.image, **photo.hints, **options) for photo in photos]
        yield versus(name, zip(ours, peer, strict=True), "grabCut's one mask")


def after_an_edit(photos: list[Photo]) -> Rows:
    def edited(editor: ps.Editor) -> np.ndarray:
        editor.add(background=tuple(next(places)))
        return editor.mask

    places = iter(np.random.default_rng(0).integers(100, size=(1000, 2)))
    edits = [seconds(edited, ps.Editor(photo.image, **photo.hints)) for photo in photos]
    for name, options in {"The mask alone": {"n_samples": 0}, "With marginals": {}}.items():
        fresh = [seconds(ps.segment, p.image, **p.hints, workers=1, **options) for p in photos]
        yield versus(name, zip(edits, fresh, strict=True), "A fresh `segment`")


def around_segment(photos: list[Photo]) -> Rows:
    results = []
    unit = seconds(
        lambda: results.extend(ps.segment(p.image, **p.hints, workers=1) for p in photos)
    )
    results = results[: len(photos)]
    examples = [
        ps.Example(photo.image, result.mask, **photo.hints)
        for photo, result in zip(photos, results, strict=True)
    ]
    base = ps.Model.default("scribbles")
    with warnings.catch_warnings(action="ignore"):  # whether it converges does not matter here
        times = {
            "The overview picture": seconds(lambda: [ps.plots.overview(r) for r in results]),
            "`fit` from a shipped model": seconds(
                ps.fit, examples, base=base, workers=1, repeats=1
            ),
            "`fit` from nothing": seconds(ps.fit, examples, workers=1, repeats=1),
        }
    for name, elapsed in times.items():
        yield {
            "Measure": name,
            f"Time for {len(photos)} photos, one core": duration(elapsed),
            "Over that of `segment`": f"{elapsed / unit:.2f}",
        }
