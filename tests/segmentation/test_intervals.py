import numpy as np
import pytest

from pam_seg.segmentation.intervals import size_interval


@pytest.mark.parametrize("count", [1, 2, 4, 8, 16, 38, 39, 64, 200])
@pytest.mark.parametrize("level", [0.8, 0.95, 0.99])
def test_an_interval_holds_a_further_sample_as_often_as_it_says(count, level):
    *sizes, further = 1000 * np.exp(np.random.default_rng(0).logistic(0, 0.2, (count + 1, 8000)))
    low, _, high = size_interval(sizes, level)
    held = np.mean((low <= further) & (further <= high))
    assert held > level - 0.012
    assert count < 16 or held < level + 0.03
