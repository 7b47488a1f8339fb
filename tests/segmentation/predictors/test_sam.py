"""Segment Anything with its real weights. An encoding takes seconds, so the images are few."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import pam_seg as ps
from pam_seg.cli import main
from pam_seg.segmentation import Segmenter
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.windows import whole
from pam_seg.segmentation.predictors.sam import sight, weights
from pam_seg.segmentation.scoring.metrics import iou

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")

from pam_seg.segmentation.predictors.sam import runtime  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::pam_seg.mrf.NotConvergedWarning")

MODEL = ps.Model.default("sam")
HORSE = ~np.pad(data.horse(), ((30, 42), (40, 160)), constant_values=True)
BALL = np.hypot(*(np.indices(HORSE.shape) - [[[90]], [[520]]])) < 45
GRAIN = np.random.default_rng(0).normal(0, 8, (*HORSE.shape, 3))
#: A brown horse and a red ball on a lawn.
PHOTO = np.select(
    [HORSE[..., None], BALL[..., None]], [[120, 75, 45], [200, 50, 50]], [90, 140, 70]
)
PHOTO = (PHOTO + GRAIN).clip(0, 255).astype(np.uint8)
HORSE_BOX, BALL_BOX = np.s_[30:355, 45:440], np.s_[40:140, 470:570]


def marks(*where):
    marked = np.zeros(HORSE.shape, bool)
    marked[where] = True
    return marked


@pytest.fixture
def encodings(monkeypatch):
    """The shapes of the pictures that are encoded during a test, once the photo has been."""
    shapes, encode = [], runtime.Network.encode
    ps.segment(PHOTO, box=BALL_BOX, model=MODEL, n_samples=0)

    def counted(self, picture):
        shapes.append(picture.shape)
        return encode(self, picture)

    monkeypatch.setattr(runtime.Network, "encode", counted)
    return shapes


@pytest.mark.parametrize(
    "hints",
    [
        {"box": HORSE_BOX},
        {"foreground": marks(160, 220)},
        {"foreground": marks(160, slice(130, 300)), "background": marks(20, slice(50, 400))},
        {
            "foreground": ndimage.binary_erosion(HORSE, iterations=8),
            "background": ~ndimage.binary_dilation(HORSE, iterations=12),
        },
        {"probability": ndimage.gaussian_filter(np.roll(HORSE, 3, 1).astype(float), 3)},
    ],
    ids=["box", "click", "strokes", "trimap", "map"],
)
def test_it_takes_every_kind_of_hint(hints):
    result = ps.segment(PHOTO, **hints, model=MODEL)
    assert result.model.kind == result.hints.kind
    assert iou(result.mask, HORSE) > 0.93
    assert result.area().estimate == pytest.approx(HORSE.sum(), rel=0.05)


def test_its_answer_is_that_of_the_published_network():
    published = transformers.Sam2Model.from_pretrained(weights.HUB_NAME).requires_grad_(False)
    planes = torch.nn.functional.interpolate(
        torch.tensor(PHOTO).permute(2, 0, 1)[None] / 255, (1024, 1024), mode="bilinear"
    )
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    corners = torch.tensor([[[470 / 600, 40 / 400, 570 / 600, 140 / 400]]]) * 1024
    theirs = published((planes - mean) / deviation, input_boxes=corners, multimask_output=False)

    everything, hints = whole(HORSE.shape), ps.Hints(box=BALL_BOX)
    image = CheckedImage.of(PHOTO, -1, None, None)
    (ours,) = sight.Sight(weights.DIGEST, image, everything, hints).answers(hints, everything)
    np.testing.assert_allclose(ours.logit, theirs.pred_masks[0, 0, 0], atol=0.05)


def test_edits_and_objects_share_one_encoding_and_marks_hold(encodings):
    editor = ps.Editor(PHOTO, model=MODEL)
    editor.add(foreground=(90, 520))
    assert iou(editor.mask, BALL) > 0.9
    editor.add(background=np.s_[60:70, 500:540])
    assert not editor.result().probability[60:70, 500:540].any()
    found = ps.segment_objects(PHOTO, boxes=[HORSE_BOX, BALL_BOX], model=MODEL, n_samples=4)
    assert min(iou(found.labels == 1, HORSE), iou(found.labels == 2, BALL)) > 0.9
    crop = CheckedImage.of(PHOTO, -1, None, None).part(np.s_[20:200, 400:600])
    for hints in (ps.Hints(box=np.s_[20:120, 70:170]), ps.Hints(marks(90, 520)[20:200, 400:])):
        assert iou(Segmenter(crop, model=MODEL).cut(hints).mask, BALL[20:200, 400:]) > 0.9
    assert not encodings


def test_a_small_object_shows_in_a_large_image_of_five_16_bit_channels(encodings):
    disc = np.zeros((1500, 2600), bool)
    disc[900:960, 1800:1860] = np.hypot(*(np.indices((60, 60)) - 30)) < 16
    image = np.random.default_rng(0).integers(900, 1000, (*disc.shape, 5), np.uint16)
    image[disc, 3] += 300
    image[:100] = 60_000
    prediction = MODEL.for_kind("box").predict(
        CheckedImage.of(image, -1, None, None), ps.Hints(box=np.s_[910:950, 1810:1850])
    )
    assert encodings == [(3, 650, 650)]
    assert iou(prediction.logits["sam"] > 0, disc[prediction.frame.window]) > 0.85


def test_fit_adapts_it_to_a_few_examples(tmp_path):
    examples = [ps.Example(PHOTO, HORSE, box=HORSE_BOX), ps.Example(PHOTO, BALL, box=BALL_BOX)]
    ps.fit(examples, base=MODEL).save(tmp_path / "mine.json")
    model = ps.Model.load(tmp_path / "mine.json")
    assert model.kind == "box"
    assert model.weights["sam"] != MODEL.for_kind("box").weights["sam"]
    assert iou(ps.segment(PHOTO, box=BALL_BOX, model=model, n_samples=0).mask, BALL) > 0.93


def test_the_command_takes_the_weights_from_a_named_folder(tmp_path, monkeypatch, capsys):
    hub = weights.checked_folder(None, weights.DIGEST)
    monkeypatch.chdir(tmp_path)
    np.save("photo.npy", PHOTO)
    command = "pam-seg segment photo.npy --box 470,40,570,140 --model sam -o out"
    monkeypatch.setattr("sys.argv", command.split())
    for folder, status in ((tmp_path, 1), (hub, 0)):
        monkeypatch.setenv(weights.FOLDER_VARIABLE, str(folder))
        with pytest.raises(SystemExit) as ended:
            main()
        assert (ended.value.code or 0) == status
    assert "holds no config.json" in capsys.readouterr().err
    assert iou(ps.files.read_image("out/photo_mask.png").pixels.squeeze() > 0, BALL) > 0.93
