import numpy as np
import pytest
from scipy import ndimage
from skimage import segmentation
from skimage.measure import label, regionprops_table

import pam_seg as ps
from pam_seg.segmentation.objects import hinted, watershed
from pam_seg.segmentation.objects.cuts import Cuts
from pam_seg.segmentation.objects.measurements import totals_of_cuts
from pam_seg.segmentation.objects.object_hints import ObjectHints
from pam_seg.segmentation.objects.overlaps import best_matches
from pam_seg.segmentation.objects.pieces import objects_of, sampled_with_objects, splitter_for
from pam_seg.segmentation.objects.sharing import Claim, shares
from pam_seg.segmentation.objects.splitting import Splitter

CENTRES = [(20, 20), (22, 58), (48, 38)]


def balls(centres=CENTRES, shape=(66, 80), radius=11, spacing=1):
    places = np.moveaxis(np.indices(shape), 0, -1)
    away = np.array([np.linalg.norm((places - c) * spacing, axis=-1) for c in centres])
    truth = np.where(away.min(axis=0) < radius, away.argmin(axis=0) + 1, 0)
    image = 0.2 + 0.6 * (truth > 0) + 0.02 * np.random.default_rng(0).normal(size=shape)
    return image, truth


def boxes_around(centres=CENTRES, reach=13):
    return [tuple(slice(at - reach, at + reach + 1) for at in centre) for centre in centres]


def pieces_of(mask, spacing=(1, 1), missing=None, split=True):
    return Splitter(spacing, missing, split=split, min_area=0)(mask)


def agreement(labels, truth):
    return ((labels == truth) & (truth > 0)).sum() / ((labels > 0) | (truth > 0)).sum()


def test_boxes_give_numbered_objects_and_the_table_of_scikit_image():
    image, truth = balls()
    image = np.dstack([image, 2 * image, 1 - image])
    found = ps.segment_objects(image, boxes=boxes_around(), spacing=(0.5, 0.4), n_samples=8)
    assert found.labels.dtype == np.int32
    assert agreement(found.labels, truth) > 0.85
    names = "label", "area", "centroid", "bbox", "intensity_mean"
    for name, column in regionprops_table(found.labels, image, names, spacing=(0.5, 0.4)).items():
        np.testing.assert_allclose(found.table[name], column, err_msg=name)
        if not name.startswith(("label", "bbox")):
            assert (found.table[f"{name}_low"] <= found.table[name]).all()
            assert (found.table[f"{name}_high"] >= found.table[name]).all()
    assert found.count().estimate == 3
    assert found.probability.max() == 1


def test_results_do_not_depend_on_workers_nor_labels_on_samples():
    image, _ = balls()
    one, two, bare = (
        ps.segment_objects(image, boxes=boxes_around()[:2], n_samples=n, workers=workers)
        for n, workers in [(4, 1), (4, 2), (0, 1)]
    )
    np.testing.assert_equal(one.table, two.table)
    np.testing.assert_array_equal(one.labels, bare.labels)
    assert np.isnan(bare.table["area_low"]).all()
    with pytest.raises(ValueError, match="needs samples"):
        bare.count()


def test_strokes_keep_their_numbers_and_touching_objects_share_no_pixel():
    image, truth = balls([(24, 22), (24, 41)], (48, 64))
    strokes, background = np.zeros(truth.shape, int), np.zeros(truth.shape, bool)
    strokes[19:30, 22], strokes[19:30, 41], background[[4, -4]] = 7, 2_000_000_000, True
    found = ps.segment_objects(image, labels=strokes, background=background, n_samples=4)
    assert found.table["label"].tolist() == [7, 2_000_000_000]
    assert agreement(found.labels, np.array([0, 7, 2_000_000_000])[truth]) > 0.75
    assert found.table["area"].sum() == np.count_nonzero(found.labels)


def test_points_in_a_volume():
    centres = [(6, 8, 8), (6, 8, 22)]
    image, _ = balls(centres, (12, 16, 30), 5)
    found = ps.segment_objects(image, points=np.add(centres, 0.3), n_samples=0)
    assert [found.labels[centre] for centre in centres] == [1, 2]
    assert {"centroid-2", "bbox-5", "intensity_mean"} < set(found.table)


def test_marks_of_others_are_background_and_a_box_within_a_box_wins():
    hints = ObjectHints.checked((9, 9), None, [(1, 1), [(5, 5), (6, 6)]], None, None)
    second = hints.of_object(2, np.s_[0:9, 0:9])
    assert np.argwhere(second.foreground).tolist() == [[5, 5], [6, 6]]
    assert np.argwhere(second.background).tolist() == [[1, 1]]
    inner = np.s_[16:24, 16:24]
    hints = ObjectHints.checked((40, 40), [np.s_[0:40, 0:40], inner], None, None, None)
    assert (hints.remoteness(2, inner, (1, 1)) < hints.remoteness(1, inner, (1, 1))).all()


def test_each_cut_gives_a_pixel_to_the_strongest_of_its_claimants():
    rng, windows = np.random.default_rng(0), [np.s_[0:6, 0:7], np.s_[2:9, 3:9], np.s_[1:8, 1:5]]
    masks, weakness = np.zeros((3, 11, 9, 9), bool), rng.integers(3, size=(3, 9, 9))
    claims = {}
    for index, window in enumerate(windows):
        masks[index, :, *window] = rng.random(masks[index, :, *window].shape) < 0.6
        claims[index] = Claim(Cuts.with_room(window, 11), weakness[index][window])
        for mask in masks[index]:
            claims[index].cuts.add(mask[window])
    winners = np.where(masks, weakness[:, None], 9).argmin(axis=0)
    for index, cuts in shares(claims):
        kept = masks[index] & (winners == index)
        np.testing.assert_array_equal(list(cuts), kept[:, *cuts.window])
        sums, shared = totals_of_cuts(weakness[0, ..., None], cuts)
        np.testing.assert_array_equal(sums[:, -1], (kept * weakness[0]).sum(axis=(1, 2)))
        np.testing.assert_array_equal(shared, (kept & kept[0]).sum(axis=(1, 2)))


def test_a_contested_pixel_goes_by_evidence_and_by_nearness_only_if_both_are_sure():
    cuts = Cuts.with_room(np.s_[0:1, 0:2], 1)
    cuts.add(np.ones((1, 2), bool))
    near = Claim.of(cuts, np.array([[0.5, 6.0]]), np.zeros((1, 2)))
    far = Claim.of(cuts, np.array([[3.0, 9.0]]), np.ones((1, 2)))
    kept = {name: next(iter(own)).tolist() for name, own in shares({1: near, 2: far})}
    assert kept == {1: [[False, True]], 2: [[True, False]]}


def test_an_object_is_cut_in_a_crop_that_grows_until_it_has_room(monkeypatch):
    seen = []

    def watched(image, model):
        seen.append(image)
        return ps.segmentation.Segmenter(image, model=model)

    monkeypatch.setattr(hinted, "Segmenter", watched)
    image, truth = balls([(20, 20)], (40, 40))
    monkeypatch.setitem(hinted._FIRST_REACH, 2, 2)
    strokes = np.zeros((40, 40), int)
    strokes[12:29, 20] = 1
    found = ps.segment_objects(image, labels=strokes, n_samples=0)
    assert seen[0].shape < seen[-1].shape
    assert agreement(found.labels, truth) > 0.5


def test_an_object_without_a_box_gets_a_soft_edge_beside_one_that_has():
    image, truth = balls(CENTRES[:2])
    strokes = 2 * ndimage.binary_erosion(truth == 2, iterations=6)
    hints = {"boxes": {1: boxes_around()[0]}, "labels": strokes}
    alpha = ps.segment_objects(ndimage.gaussian_filter(image, 1), **hints, n_samples=0).alpha()
    assert np.count_nonzero((alpha[:, 40:] > 0.1) & (alpha[:, 40:] < 0.9)) > 30


def test_an_object_without_pixels_keeps_its_row_and_missing_pixels_count_in_nothing():
    image, _ = balls()
    image[18:22, 18:22] = image[:, 44:] = np.nan
    found = ps.segment_objects(image, boxes=boxes_around()[:2], n_samples=2)
    assert not found.labels[np.isnan(image)].any()
    assert found.table["area"][1] == found.table["presence"][1] == 0
    assert found.table["intensity_mean"][0] == pytest.approx(image[found.labels == 1].mean())
    assert found.count().estimate == 1
    assert ps.segment_objects(image, boxes=[]).count() == (0, 0, 0)


@pytest.mark.parametrize(
    ("hints", "words"),
    [
        ({}, "nothing shows the objects"),
        ({"boxes": np.s_[1:5, 1:5]}, "a list of boxes"),
        ({"boxes": [np.s_[1:5, 1:5], np.s_[20:30, 1:5]]}, "object 2: box is empty or lies outside"),
        ({"points": [(2, 2), (2, -3)]}, "of object 2 lies outside"),
        ({"points": [(2, 2), (np.nan, 3)]}, "of object 2 lies outside"),
        ({"points": (2, 2)}, "a position of 2 numbers for each"),
        ({"points": [(2, 2), (2, 2)]}, "both object 1 and object 2"),
        ({"points": [(2, 2)], "background": np.eye(9)}, "both object 1 and background"),
        ({"points": [(2, 2)], "boxes": []}, "equally many"),
        ({"labels": np.zeros((9, 9))}, "holds only 0"),
        ({"labels": np.eye(9) / 2}, "whole numbers"),
        ({"labels": 3 * np.eye(9), "boxes": [np.s_[1:5, 1:5]]}, "holds 3"),
    ],
)
def test_bad_hints_are_named(hints, words):
    with pytest.raises((ValueError, TypeError), match=words):
        ps.segment_objects(np.eye(9), **hints)


@pytest.mark.parametrize(
    ("centres", "shape", "spacing"),
    [
        ([(20, 20), (22, 38), (50, 60)], (66, 80), (1, 1)),
        ([(5, 14, 14), (11, 14, 14), (5, 14, 40)], (17, 28, 54), (3, 1, 1)),
    ],
)
def test_touching_pieces_are_parted_at_the_waist(centres, shape, spacing):
    truth = balls(centres, shape, spacing=spacing)[1]
    assert pieces_of(truth > 0, spacing, split=False).max() == 2
    pieces = pieces_of(truth > 0, spacing)
    assert pieces.max() == 3
    assert (best_matches(pieces, truth)[2] > 0.9).sum() == 3


@pytest.mark.parametrize("shape", [(40, 50), (12, 14, 16)])
def test_the_basins_are_those_of_scikit_image_until_they_are_joined(shape, monkeypatch):
    depth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 1.5)
    depth = depth.clip(0).astype(np.float32)
    seeds = label((depth == ndimage.maximum_filter(depth, 3)) & (depth > 0))
    basins = segmentation.watershed(-depth, seeds, connectivity=depth.ndim, mask=depth > 0)
    np.testing.assert_array_equal(watershed.parted(depth), label(depth > 0))  # all are shallow
    monkeypatch.setattr(watershed, "_passes", lambda b, d, _: (b[:0], b[:0], d[:0]))
    np.testing.assert_array_equal(watershed.parted(depth), label(basins))


def test_an_oval_a_ring_and_a_full_mask_stay_whole():
    oval = balls([(30, 40)], radius=30, spacing=(2.5, 1))[1] > 0
    ring = (balls([(32, 40)], radius=28)[1] > 0) & (balls([(32, 40)], radius=20)[1] == 0)
    for mask in oval, ring, np.ones((5, 5), bool):
        assert pieces_of(mask).max() == 1
    gap = balls([(30, 40)], radius=3)[1] > 0
    gap[:, 55] = True
    np.testing.assert_array_equal(pieces_of(oval & ~gap, missing=gap), oval & ~gap)


def test_pieces_are_followed_through_the_samples():
    image, truth = balls()
    result = ps.segment(image, probability=0.02 + 0.96 * (truth > 0), spacing=2, n_samples=4)
    found = result.objects(min_area=80)
    assert agreement(found.labels, truth) > 0.85
    number = splitter_for(result, True, 80)
    _, again = sampled_with_objects(result, number, 4, workers=1, rng=0)
    np.testing.assert_equal(found.table, again.table)

    shrunk, speck = balls(radius=8)[1] > 0, balls([(60, 5)], radius=4)[1] > 0
    draws = [truth > 0, shrunk, (truth > 0) | speck, np.isin(truth, [1, 2])]
    found = objects_of(result, 10 * draws, number, 1)
    assert found.table["presence"].tolist() == [1, 1, 0.75]
    assert found.table["expected_iou"][0] > found.table["expected_iou"][2] + 0.2
    assert found.area(0.9).high == 4 * draws[2].sum()
    assert found.count(0.9) == (2, 3, 4)
    np.testing.assert_allclose(found.measure(0.9)["area_low"], 4 * shrunk.sum() / 3)
    assert len(result.objects(min_area=1e6).table["area"]) == 0
