import numpy as np

from pam_seg.segmentation.predictors.odds import sigmoid
from pam_seg.segmentation.predictors.perceptrons import train_perceptron


def test_a_network_recovers_a_planted_probability_whatever_the_features_scales():
    rng = np.random.default_rng(0)
    points = rng.uniform(-1, 1, (40_000, 2)).astype(np.float32)
    planted = sigmoid(4 * points[:, 0] * points[:, 1])
    rows = np.column_stack([points * [1000, 1] + [5, -40], np.ones(len(points))]).astype("f4")
    labels = (rng.random(len(rows)) < planted).astype(np.float32)
    network = train_perceptron(rows, labels, epochs=8, decay=0.1, seed=0)
    rows[:, 2] = 50  # constant in training, so it must not count now
    assert np.abs(sigmoid(network(rows.T)) - planted).mean() < 0.02
