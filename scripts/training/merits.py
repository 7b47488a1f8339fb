"""Fit the weights by which a predictor chooses among answers to a click."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from pam_seg.segmentation.images.grids import at_centres


def scored(example, view):
    """Return the IoU of an answer with the truth."""
    inside = at_centres(example.truth[view.window], view.mask.shape)
    both = view.area * (inside & view.mask).sum() / max(view.mask.sum(), 1)
    return both / (view.area + example.truth.sum() - both + 1)


def fitted(choices, tolerance, any_will_do=False):
    """Return weights for `choices`, each a list of (merits, IoU), that favour the better answers.

    An answer whose IoU is lower by `tolerance` is e times less likely to be the one. If
    `any_will_do`, the chances need not be shared out among answers that are equally good.
    """
    names = list(choices[0][0][0])
    tables = [np.array([[own[name] for name in names] for own, _ in one], float) for one in choices]
    rights = [softmax([iou / tolerance for _, iou in one]) for one in choices]

    def loss(weights):
        total, gradient = weights @ weights, 2 * weights
        for table, right in zip(tables, rights, strict=True):
            chance = softmax(table @ weights)
            total -= np.log(chance @ right) if any_will_do else right @ np.log(chance)
            wanted = chance * right / (chance @ right) if any_will_do else right
            gradient = gradient + (chance - wanted) @ table
        return total, gradient

    weights = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    pairs = zip(choices, tables, strict=True)
    chosen = np.mean([one[np.argmax(table @ weights)][1] for one, table in pairs])
    best = np.mean([max(iou for _, iou in one) for one in choices])
    print(f"IoU of the chosen answer {chosen:.3f}, and of the best one {best:.3f}")
    return dict(zip(names, weights.round(3).tolist(), strict=True))
