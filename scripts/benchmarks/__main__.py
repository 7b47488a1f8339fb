"""Time pam_seg beside its peers, and print each section of docs/speed.md as a Markdown table.

Needs the `benchmark` extra. Memory is read as Linux reports it.
"""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from scripts.benchmarks import awkward, cuts, inputs, processes, segmenting
from scripts.benchmarks.measuring import machine, print_table

SECTIONS = {
    "segment": segmenting.against_grabcut,
    "size": segmenting.growth,
    "objects": segmenting.many_objects,
    "sam": segmenting.with_sam,
    "process": processes.whole_processes,
    "samples": cuts.samples_of_segment,
    "grids": cuts.photo_grids,
    "shapes": cuts.other_shapes,
    "awkward": awkward.awkward_inputs,
    "memory": cuts.memory,
    "pairs": cuts.antithetic_pairs,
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
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")

    photos = (inputs.read(options.folder) if options.folder else inputs.bundled())[:: options.every]
    threadpool_limits(1)
    print(machine())
    for name in options.sections or SECTIONS:
        print(f"\n## {name}")
        print_table(SECTIONS[name](photos))


if __name__ == "__main__":
    main()
