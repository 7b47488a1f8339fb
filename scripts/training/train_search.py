"""Fit how the network chooses among scales after a click.

Run it after export_network.py and before train_models.py. It uses only held-out images.
"""

import argparse
import json
from itertools import islice
from pathlib import Path

import numpy as np

from pam_seg._util.parallel import ordered_map
from pam_seg.segmentation.learning.simulation import SimulatedUser
from pam_seg.segmentation.predictors.convnet import search
from pam_seg.segmentation.predictors.convnet.views import Plane
from scripts.training.examples import held_out_objects
from scripts.training.merits import fitted, scored

N_OBJECTS = 800


def scouting(job):
    seed, example = job
    user = SimulatedUser(example.truth, np.random.default_rng(seed))
    plane = Plane(example.image, example.spacing, user.click() if seed % 8 else user.scribbles())
    return example, plane, search.scouted(plane)


def afar(scout):
    example, plane, views = scout
    return [(search.merits(plane, view), scored(example, view)) for view in views]


def near(scout):
    example, plane, views = scout
    return [(merits, scored(example, view)) for view, merits in search.shortlist(plane, views)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    objects = held_out_objects(parser.parse_args().data, np.random.default_rng(1))
    flat = (own for own in objects if own.truth.ndim == 2 and not own.truth.all())
    scouts = list(ordered_map(scouting, enumerate(islice(flat, N_OBJECTS))))
    weights = {}
    for stage in (afar, near):  # the second looks closer at what the first chooses
        weights[stage.__name__] = fitted(list(ordered_map(stage, scouts)), 0.15, any_will_do=True)
        search.MERITS.write_text(json.dumps(weights, indent=2) + "\n")
