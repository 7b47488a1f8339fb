"""What Segment Anything is shown and told, and its model's file. None of this needs torch."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import draw

import pam_seg as ps
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.windows import shape_of, union, whole
from pam_seg.segmentation.predictors.sam import weights
from pam_seg.segmentation.predictors.sam.prompts import Prompt
from pam_seg.segmentation.predictors.sam.tiles import Picture, tile_for


@given(st.data(), st.tuples(*[st.integers(1, 9000)] * 2), st.sampled_from([(1, 1), (3, 0.7)]))
def test_a_tile_holds_its_frame(data, shape, spacing):
    starts = [data.draw(st.integers(0, length - 1)) for length in shape]
    size = data.draw(st.sampled_from([1, 30, 300, 3000]))
    frame = tuple(slice(at, min(at + size, n)) for at, n in zip(starts, shape, strict=True))
    tile = tile_for(frame, shape, spacing)
    assert union(tile, frame) == tile
    assert union(tile, whole(shape)) == whole(shape)


def test_only_a_small_frame_in_a_large_image_gets_a_tile_of_its_own():
    small, large = np.s_[500:560, 700:760], np.s_[500:1500, 700:1700]
    assert tile_for(small, (900, 1200), (1, 1)) == whole((900, 1200))
    assert tile_for(large, (3000, 4000), (1, 1)) == whole((3000, 4000))
    tile = tile_for(small, (3000, 4000), (1, 1))
    assert shape_of(tile) == (1000, 1000)
    assert tile_for(np.s_[530:600, 640:690], (3000, 4000), (1, 1)) == tile


def test_soft_tissue_keeps_its_contrast_beside_air_and_bone():
    organ = np.hypot(*(np.indices((300, 300)) - 150)) < 30
    scan = 40 + 30 * organ + np.random.default_rng(0).normal(0, 5, organ.shape)
    scan[:60], scan[-40:] = -1000, 1500
    frame, image = np.s_[100:200, 100:200], CheckedImage.of(scan, None, None, None)
    first, second = (
        Picture.of(image, whole(organ.shape), frame, ps.Hints(box=box))
        for box in (np.s_[15:85, 15:85], np.s_[12:88, 18:83])
    )
    (plane,) = first.planes()
    assert np.median(plane[organ]) - np.median(plane[70:100]) > 0.2
    assert first.key() == second.key()


def test_every_click_is_a_point_and_a_stroke_is_a_few():
    foreground, background = np.zeros((2, 200, 400), bool)
    foreground[draw.line(100, 100, 100, 300)] = True
    clicks = [(10, 10), (10, 16), (190, 390)]
    background[*np.transpose(clicks)] = True
    everything = whole(foreground.shape)
    prompt = Prompt.of(ps.Hints(foreground, background), everything, everything, 300)
    pixels = (prompt.points * foreground.shape).astype(int)
    assert sorted(map(tuple, pixels[~prompt.labels].tolist())) == clicks
    along = pixels[prompt.labels]
    assert foreground[*along.T].all()
    assert 3 <= len(along) <= 5
    assert np.ptp(along[:, 1]) == 200


def test_the_model_has_a_variant_for_each_kind_and_keeps_them_in_its_file(tmp_path):
    model = ps.Model.default("sam")
    model.save(tmp_path / "sam.json")
    loaded = ps.Model.load(tmp_path / "sam.json")
    for kind in ("scribbles", "box", "trimap", "probability"):
        own = loaded.for_kind(kind)
        assert (own.kind, own.weights) == (kind, model.for_kind(kind).weights)
    assert loaded.for_kind("box").predictors[-1].digest == weights.DIGEST
    assert len(model.to_json()) < 1.1 * len(ps.Model.default("box").to_json())


def test_a_volume_is_refused():
    with pytest.raises(ValueError, match="2-D"):
        ps.segment(np.zeros((9, 9, 9)), box=np.s_[2:7, 2:7, 2:7], model=ps.Model.default("sam"))


def test_without_the_extra_one_line_says_what_to_install(without_torch, scene):
    with pytest.raises(ImportError, match=r"^[^\n]*\[sam\] extra$"):
        ps.segment(scene.image, box=scene.box, model=ps.Model.default("sam"))


def test_a_folder_without_the_weights_or_with_others_is_refused(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(FileNotFoundError, match=r"holds no model\.safetensors"):
        weights.checked_folder(str(tmp_path), weights.DIGEST)
    (tmp_path / "model.safetensors").write_bytes(b"other weights")
    with pytest.raises(OSError, match="not what the model was calibrated with"):
        weights.checked_folder(str(tmp_path), weights.DIGEST)
