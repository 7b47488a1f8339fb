"""Inputs that push-relabel is known to dislike."""

import numpy as np

from pam_seg.mrf import neighbour_offsets
from scripts.benchmarks.inputs import Photo, terms
from scripts.benchmarks.measuring import Rows
from scripts.benchmarks.races import race_cut, row

SIDE = 401
SHAPE = SIDE, SIDE
SEED = 1e9


def awkward_inputs(photos: list[Photo]) -> Rows:
    rng = np.random.default_rng(0)
    strength = 1 + rng.random(SHAPE)
    faint = 0.01 * rng.normal(size=SHAPE)
    snake = np.zeros(SHAPE, bool)
    snake[::2] = snake[1::4, -1] = snake[3::4, 0] = True
    corners = _seeds((0, 0), (-1, -1))
    spiral, centre = _spiral()
    uniform = dict.fromkeys(neighbour_offsets(2), 1.0)
    strong = dict.fromkeys(uniform, 1000.0)
    unary, edges = terms(photos[0], "medium")
    edges[0, 1][::100, ::100] = 1e12
    cases = {
        "A path winding along rows": (corners, _along(snake, strength)),
        "A path winding along columns": (corners, _along(snake.T, strength)),
        "A spiral": (_seeds((0, 0), centre), _along(spiral, strength)),
        "A spiral with faint costs": (_seeds((0, 0), centre) + faint, _along(spiral, strength)),
        "No costs at all": (np.zeros(SHAPE), uniform),
        "No costs between two walls": (_seeds(np.s_[:, 0], np.s_[:, -1]), uniform),
        "Two distant seeds, very strong coupling": (corners, strong),
        "The same with noise": (corners + rng.logistic(size=SHAPE), strong),
        "A photo with a few weights of 1e12": (unary, edges),
    }
    for name, energy in cases.items():
        yield row(name, [race_cut(energy)])


def _seeds(inside: tuple, outside: tuple) -> np.ndarray:
    unary = np.zeros(SHAPE)
    unary[inside], unary[outside] = -SEED, SEED
    return unary


def _along(path: np.ndarray, strength: np.ndarray) -> dict:
    return {
        (0, 1): strength * (path & np.roll(path, -1, axis=1)),
        (1, 0): strength * (path & np.roll(path, -1, axis=0)),
    }


def _spiral() -> tuple[np.ndarray, tuple[int, int]]:
    """Return a path one pixel wide from the corner inwards, and its end."""
    path = np.zeros(SHAPE, bool)
    position, heading = np.array([0, 0]), np.array([0, 1])
    for length in [SIDE - 1, *np.repeat(range(SIDE - 1, 0, -2), 2)]:
        path[tuple((position + np.outer(range(length + 1), heading)).T)] = True
        position += length * heading
        heading = np.array([heading[1], -heading[0]])
    return path, tuple(position)
