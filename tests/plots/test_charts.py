import io
from types import SimpleNamespace

import numpy as np
import pytest

from pam_seg import experts, plots
from pam_seg.mrf import History
from pam_seg.segmentation.scoring.metrics import Reliability


def test_gaps_are_scaled_means_and_names_stay_text():
    gaps = np.array([[4.0, 0], [-4, 0], [4, 0], [4, 0]])
    names = ["_hidden", r"$\nonsense$"]
    figure = plots.moment_gaps(History(np.ones((4, 2)), gaps), names)
    figure.savefig(io.BytesIO(), dpi=30)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == names
    assert figure.axes[0].lines[1].get_ydata().tolist() == [1, -1, 0, 1]
    with pytest.raises(ValueError, match="2 weights, but there are 1 names"):
        plots.moment_gaps(History(gaps, gaps), ["one"])


def test_regret_is_drawn_for_each_learner_and_minor_experts_share_a_band():
    losses = np.tile(np.linspace(1, 0, 9), (20, 1))
    names = [f"_${k}$" for k in range(9)]
    comparison = experts.compare(losses, experts=names, learners=["leader", "hedge"])
    figure = plots.regret_and_weights(comparison)
    figure.savefig(io.BytesIO(), dpi=20)
    upper, lower = figure.subfigs
    ends = [line.get_ydata()[-1] for line in upper.axes[0].lines[1:]]
    assert ends == pytest.approx([0.5, comparison.reports["hedge"].regret])
    assert [text.get_text() for text in lower.legends[0].get_texts()] == [*names[2:], "2 more"]


def test_reliability_plots_the_bins_that_hold_pixels():
    bins = Reliability.of(np.array([0.25, 0.25, 1.0]), np.array([True, False, True]))
    figure = plots.reliability(SimpleNamespace(reliability=bins, overall={"brier": 0.2}))
    assert figure.axes[0].lines[1].get_xydata().tolist() == [[0.25, 0.5], [1, 1]]
    with pytest.raises(ValueError, match="needs probabilities"):
        plots.reliability(SimpleNamespace(reliability=None))
