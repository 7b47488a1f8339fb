"""Fit how the network chooses among scales after a click: train_search.py DATA.

Run it after export_network.py and before train_models.py. It uses only held-out images.
"""

import argparse
import json
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from training.examples import held_out_objects

from pam_seg._util.parallel import ordered_map
from pam_seg.segmentation.images.grids import at_centres
from pam_seg.segmentation.learning.simulation import SimulatedUser
from pam_seg.segmentation.predictors.convnet import search
from pam_seg.segmentation.predictors.convnet.views import Plane

N_OBJECTS = 800
_TOLERANCE = 0.15  # an answer whose IoU is this much lower is e times less likely to be the one


def scored(example, view):
    """Return the IoU of an answer with the truth."""
    inside = at_centres(example.truth[view.window], view.mask.shape)
    both = search.area(view) * (inside & view.mask).sum() / max(view.mask.sum(), 1)
    return both / (search.area(view) + example.truth.sum() - both + 1)


def fitted(choices):
    """Return the weights under which the better answers are likeliest to be chosen."""
    names = list(choices[0][0][0])
    tables = [np.array([[own[name] for name in names] for own, _ in one]) for one in choices]
    rights = [softmax([iou / _TOLERANCE for _, iou in one]) for one in choices]

    def loss(weights):
        total, gradient = weights @ weights, 2 * weights
        for table, right in zip(tables, rights, strict=True):
            chance = softmax(table @ weights)
            total -= np.log(chance @ right)
            gradient = gradient + (chance - chance * right / (chance @ right)) @ table
        return total, gradient

    weights = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    pairs = zip(choices, tables, strict=True)
    chosen = np.mean([one[np.argmax(table @ weights)][1] for one, table in pairs])
    best = np.mean([max(iou for _, iou in one) for one in choices])
    print(f"IoU of the chosen answer {chosen:.3f}, and of the best one {best:.3f}")
    return dict(zip(names, weights.round(3).tolist(), strict=True))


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
        weights[stage.__name__] = fitted(list(ordered_map(stage, scouts)))
        search.MERITS.write_text(json.dumps(weights, indent=2) + "\n")
