import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from pam_seg.gui.viewport import Viewport

inside = st.tuples(st.integers(0, 19), st.integers(0, 29))
anywhere = st.tuples(st.floats(-50, 80), st.floats(-50, 80))


@given(st.lists(inside, min_size=1, max_size=4), st.floats(0.5, 3))
def test_a_stroke_is_unbroken_however_fast_the_pointer_moves(points, radius):
    stroke = Viewport((20, 30), (1, 3)).stroke(points, radius)
    assert all(stroke[point] for point in points)
    assert ndimage.label(stroke, np.ones((3, 3)))[1] == 1


def test_the_brush_is_round_in_physical_units():
    view = Viewport((20, 30), (2, 1))
    rows, columns = np.indices((20, 30))
    expected = np.hypot(2 * (rows - 1), columns - 10) <= 4.5
    np.testing.assert_array_equal(view.stroke([(0.8, 10.3)], 4.5), expected)
    assert view.stroke([(5, 5)], 0.5).sum() == 1
    assert not view.stroke([(-9, 50), (-7, 60)], 2).any()


@given(st.lists(st.tuples(st.floats(0.1, 10), anywhere), max_size=5))
def test_the_window_stays_on_the_image(zooms):
    view = Viewport((20, 30), (1, 1))
    for factor, about in zooms:
        view.zoom(factor, about)
    for side, length in zip(view.plane.window, (20, 30), strict=True):
        assert 0 <= side.start < side.stop <= length
