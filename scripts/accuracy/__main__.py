"""Print the tables of docs/accuracy.md.

DATA holds the folders that the page lists. The sections with peers need the `benchmark` extra.
"""

import argparse
from functools import partial
from pathlib import Path

import pam_seg as ps
from pam_seg._util.parallel import ordered_map
from scripts.accuracy import peers, scores, tasks
from scripts.benchmarks.measuring import print_table

IMAGES = ("coco", "nuclei_histology", "mitochondria", "crop_weed", "tile_defects")
VOLUMES = ("mitochondria_3d", "tumours_mri")
HINTS = ("box", "one click", "three clicks")
PUBLISHED = {
    "Sparse scribbles": ("scribbles", "scribbles"),
    "Detailed scribbles": ("scribbles", "scribbles2"),
    "Boxes": ("boxes", "boxes.csv"),
    "Trimaps": ("trimap", "trimaps"),
    "Probability maps": ("probability", "probability"),
}


def _panel(kinds, example, model=None):
    hints = (tasks.hints_for(example, kind, scores.mask_maker(example, model)) for kind in kinds)
    return [scores.of_panel(example, own, model) for own in hints]


def _peer(peer, kinds, example):
    method = peer(example)
    hints = (tasks.hints_for(example, kind, lambda own: method(own) > 0.5) for kind in kinds)
    return [scores.of_probability(example, method(own)) for own in hints]


def _over_sets(folders, count, kinds, measure):
    """Print the IoU of each set under each hint, and return the rows by hint and then by set."""
    by_set = [
        list(
            zip(*ordered_map(partial(measure, kinds), tasks.objects_in(folder, count)), strict=True)
        )
        for folder in folders
    ]
    found = dict(zip(kinds, zip(*by_set, strict=True), strict=True))
    print_table(
        {"Set": folder.name, "Objects": str(len(own[0]))}
        | {kind: scores.with_error([rows], "IoU") for kind, rows in zip(kinds, own, strict=True)}
        for folder, own in zip(folders, by_set, strict=True)
    )
    print_table(
        {
            "Hint": kind,
            "IoU": scores.with_error(sets, "IoU"),
            "Brier": f"{scores.mean(sets, 'Brier'):.3f}",
        }
        | {"Sure errors": f"{scores.mean(sets, 'sure') / scores.mean(sets, 'error'):.0%}"}
        for kind, sets in found.items()
    )
    return found


def _panel_tables(found):
    print_table(
        {"Hint": kind}
        | {
            name: f"{scores.mean(sets, name):.3f}" if name in sets[0][0] else ""
            for name in ("object", "given_map", "convnet", "sam", "sum", "IoU")
        }
        for kind, sets in found.items()
    )
    print_table({"Hint": kind} | scores.uncertainty(sets) for kind, sets in found.items())


def _images(data):
    return [data / "grabcut", *(data / "test" / name for name in IMAGES)]


def objects(data, count):
    _panel_tables(_over_sets(_images(data), count, HINTS, _panel))


def with_sam(data, count):
    measure = partial(_panel, model=ps.Model.default("sam"))
    _panel_tables(_over_sets(_images(data), count, HINTS, measure))


def sam(data, count):
    _over_sets(_images(data), count, HINTS, partial(_peer, peers.sam))


def grabcut(data, count):
    _over_sets(_images(data), count, HINTS[:1], partial(_peer, peers.grabcut))
    rows = []
    for name, where in list(PUBLISHED.items())[:-1]:
        examples = tasks.with_published_hints(data / "grabcut", *where)
        found = [scores.of_probability(own, peers.grabcut(own)(own.hints)) for own in examples]
        rows.append(
            {"Hints": name, **{key: scores.with_error([found], key) for key in ("IoU", "Brier")}}
        )
    print_table(rows)


def volumes(data, count):
    folders = [data / "test" / name for name in VOLUMES]
    _panel_tables(_over_sets(folders, count, ("box", "one click", "slices"), _panel))


def photos(data, _):
    every = {
        name: tasks.with_published_hints(data / "grabcut", *where)
        for name, where in PUBLISHED.items()
    }
    sparse = every["Sparse scribbles"]
    every["Sparse, in grey"] = (tasks.altered(example, mode="L") for example in sparse)
    every["Sparse, at half the size"] = (tasks.altered(example, 0.5) for example in sparse)
    found = {
        name: [list(ordered_map(lambda own: scores.of_panel(own, own.hints), examples))]
        for name, examples in every.items()
    }
    given = [scores.of_probability(own, own.hints.probability) for own in every["Probability maps"]]
    print_table(
        {"Hints": name, **{key: scores.with_error(sets, key) for key in ("IoU", "Brier")}}
        for name, sets in (found | {"The maps as given": [given]}).items()
    )
    _panel_tables(found)


if __name__ == "__main__":
    every = objects, with_sam, sam, grabcut, volumes, photos
    sections = {section.__name__: section for section in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", default=sections, help=", ".join(sections))
    parser.add_argument("-n", "--count", type=int, default=24, help="objects from each set")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(sections):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    for name in args.sections:
        print(f"\n## {name}")
        sections[name](args.data, args.count)
