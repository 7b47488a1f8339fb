"""Time pam_seg beside its peers, and print each section as a Markdown table.

Needs the `benchmark` extra. Memory is read as Linux reports it.
"""

import argparse
from pathlib import Path

from benchmarks import awkward, cuts, photos, processes, scaling, segmenting
from benchmarks.measuring import print_table
from threadpoolctl import threadpool_limits

SECTIONS = {
    "cuts": cuts.regimes,
    "shapes": cuts.other_shapes,
    "inference": cuts.other_inference,
    "pairs": cuts.antithetic_pairs,
    "awkward": awkward.awkward_inputs,
    "segment": segmenting.against_grabcut,
    "edit": segmenting.after_an_edit,
    "around": segmenting.around_segment,
    "process": processes.whole_processes,
    "memory": scaling.marginals_memory,
    "scaling": scaling.growth,
    "large": scaling.large_inputs,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default all")
    parser.add_argument(
        "--folder",
        type=Path,
        help="photos in images/, with labels 1 and 2 in scribbles/; default scikit-image's",
    )
    parser.add_argument("--every", type=int, default=1, help="take every n-th photo")
    parser.add_argument("--plot", type=Path, help="where to draw the scaling section")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")

    chosen = (photos.read(options.folder) if options.folder else photos.bundled())[:: options.every]
    threadpool_limits(1)
    for name in options.sections or SECTIONS:
        extra = {"plot": options.plot} if name == "scaling" else {}
        print(f"\n## {name}")
        print_table(SECTIONS[name](chosen, **extra))


if __name__ == "__main__":
    main()
