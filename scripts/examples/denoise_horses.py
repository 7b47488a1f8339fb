"""Learn to denoise 50 x 50 horse silhouettes by moment matching, and print the test error.

FILE is an .npz whose `masks` holds at least 200 silhouettes: the first 100 train a bias, a data
weight and an edge weight, and the next 100 test them.
"""

import argparse
from pathlib import Path

import numpy as np

import pam_seg as ps

FLIP_RATES = 0.01, 0.05, 0.1, 0.2
N_SAMPLES = 31  # odd, so that no pixel is tied


def denoiser(noisy: np.ndarray) -> ps.LinearEnergy:
    ones = np.ones((1, *noisy.shape))
    return ps.LinearEnergy([ones[0], np.where(noisy, -1, 1)], {(0, 1): ones, (1, 0): ones})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    masks = np.load(arguments.file)["masks"][:200]
    rng = np.random.default_rng(arguments.seed)
    print("flipped   error  standard error   bias   data   edge  converged")
    for rate in FLIP_RATES:
        families = [denoiser(mask ^ (rng.random(mask.shape) < rate)) for mask in masks]
        fit = ps.match_moments(families[:100], masks[:100], rng=rng)
        errors = [
            np.mean((ps.marginals(family.at(fit.weights), N_SAMPLES, rng=rng) > 0.5) != mask)
            for family, mask in zip(families[100:], masks[100:], strict=True)
        ]
        spread = np.std(errors, ddof=1) / len(errors) ** 0.5
        weights = "".join(f"{weight:7.2f}" for weight in fit.weights)
        print(f"{rate:7.0%}{np.mean(errors):8.2%}{spread:16.2%}{weights}  {fit.converged}")


if __name__ == "__main__":
    main()
