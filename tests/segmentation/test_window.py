"""Work follows the window that the hints leave open."""

import tracemalloc

import numpy as np

import pam_seg as ps


def test_a_box_gives_the_same_in_a_large_image_as_in_a_crop(make_scene):
    crop = np.pad(make_scene(grain=0.3).image, [(30, 30), (30, 30), (0, 0)], "reflect")
    large = np.pad(crop, [(700, 500), (900, 1000), (0, 0)])
    small = ps.segment(crop, box=np.s_[36:88, 38:102])
    tracemalloc.start()
    result = ps.segment(large, box=np.s_[736:788, 938:1002])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * result.mask.size  # the mask and the probability take 5 bytes a pixel
    place = np.s_[700 : 700 + crop.shape[0], 900 : 900 + crop.shape[1]]
    np.testing.assert_array_equal(result.probability[place], small.probability)
    assert result.area() == small.area()
    np.testing.assert_array_equal(result.suggest(2), np.add(small.suggest(2), (700, 900)))


def test_energy_and_noise_are_those_of_the_whole_image(make_scene):
    image = np.pad(make_scene(grain=0.5).image, [(50, 40), (60, 30), (0, 0)], "reflect")
    result = ps.segment(image, box=np.s_[56:108, 68:132], n_samples=6, rng=np.int64(3))
    assert result.window != np.s_[0:154, 0:170]
    np.testing.assert_array_equal(ps.minimize(result.energy), result.mask)
    samples = ps.sample(result.energy, 6, noise=result.noise, rng=3)
    np.testing.assert_array_equal(samples, result.samples(6))
    np.testing.assert_array_equal(samples[:, *result.window], list(result.window_samples()))
    np.testing.assert_allclose(samples.mean(axis=0), result.probability, atol=1e-6)
