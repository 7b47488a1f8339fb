"""Compare ten suggested clicks with ten random ones, starting from each photo's scribbles.

FOLDER holds images/, truth/ and scribbles/. Each click marks one pixel with its true label, and
the truth is used for nothing else. A click on an ignored pixel is spent without an answer.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from rich.progress import track

import pam_seg as ps
from pam_seg.segmentation import ExampleSource, load_example

Chooser = Callable[[ps.Editor, np.ndarray], tuple[int, ...] | None]


def suggested(editor: ps.Editor, asked: np.ndarray) -> tuple[int, ...] | None:
    """Return the best suggestion that has not already gone unanswered."""
    places = editor.result(workers=1).suggest(1 + np.count_nonzero(asked))
    return next((place for place in map(tuple, places) if not asked[place]), None)


def at_random(editor: ps.Editor, asked: np.ndarray, rng: np.random.Generator) -> tuple[int, ...]:
    foreground, background = editor.hints.constraints(editor.shape)
    return tuple(rng.choice(np.argwhere(~(foreground | background | asked))))


def wrong_pixels(
    example: ps.Example, model: ps.Model | None, choose: Chooser, clicks: int
) -> list[int]:
    """Return the number of wrong pixels before the first click and after each."""
    editor = ps.Editor(
        example.image,
        **example.hints.keywords(),
        model=model,
        spacing=example.spacing,
        channel_axis=-1,
    )
    unanswered = np.zeros(editor.shape, bool)
    counts = []
    for click in range(clicks + 1):
        place = choose(editor, unanswered) if click else None
        if place is not None and example.ignore[place]:
            unanswered[place] = True
        elif place is not None:
            editor.add(**{"foreground" if example.truth[place] else "background": place})
        counts.append(int(np.count_nonzero((editor.mask != example.truth) & ~example.ignore)))
    return counts


def compare(
    seed: int, source: ExampleSource, model: ps.Model | None, clicks: int
) -> list[list[int]]:
    example = load_example(source)
    choosers = suggested, partial(at_random, rng=np.random.default_rng(seed))
    return [wrong_pixels(example, model, choose, clicks) for choose in choosers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model", type=ps.Model.load, nargs="?", help="by default the shipped one")
    parser.add_argument("--clicks", type=int, default=10)
    parser.add_argument("--every", type=int, default=1, help="use only every Nth photo")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    inputs = ps.files.Inputs(scribbles=arguments.folder / "scribbles")
    found = ps.files.read_examples(arguments.folder, inputs)
    if found.failures:
        parser.error(f"some photos cannot be read: {found.failures}")
    sources = found.examples[:: arguments.every]
    measure = partial(compare, model=arguments.model, clicks=arguments.clicks)
    with ThreadPoolExecutor(arguments.workers) as pool:
        courses = pool.map(measure, range(len(sources)), sources)
        guided, random = np.sum(list(track(courses, "Clicking", len(sources), transient=True)), 0)

    print(f"Wrong pixels in {len(sources)} photos\nclicks   suggested      random")
    for click, (ours, theirs) in enumerate(zip(guided, random, strict=True)):
        print(f"{click:6}{ours:12,}{theirs:12,}")
    print(f"Suggested clicks remove {1 - guided[-1] / guided[0]:.1%} of the wrong pixels,")
    print(f"and leave {guided[-1] / random[-1]:.2f} as many as random clicks do.")


if __name__ == "__main__":
    main()
