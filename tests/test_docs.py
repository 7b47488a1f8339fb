"""Every example in README.md and docs/ runs, page by page, in this process.

Python blocks share a namespace. In `sh` and `console` blocks each `pam-seg` line must succeed, on
small made-up files where it names a user's own; other lines must name real scripts and extras.
What needs a window, a cluster or a download is only parsed, and so is a block that has the line
`<!-- not run: WHY -->` above it.
"""

import csv
import json
import re
import shlex
import shutil
import tomllib
import zlib
from pathlib import Path

import nibabel
import numpy as np
import pytest
import typer.main
from PIL import Image
from typer.testing import CliRunner

import pam_seg as ps
from pam_seg.cli import app
from pam_seg.files.folders import image_stem, list_images
from pam_seg.segmentation import fit

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
BLOCK = re.compile(r"(<!-- not run: [^\n]*-->\s*)?^```(python|sh|console)\n(.*?)^```", re.M | re.S)
ONLY_PARSED = re.compile(r"""pam-seg annotate|--scheduler|--(model|base) sam\b|default\("sam"\)""")

RADIUS = np.hypot(*(np.indices((24, 24)) - 11.5))
DISC, INNER, OUTER = RADIUS < 7, RADIUS < 4, RADIUS > 10
FITTED = {}


def blocks(page):
    return BLOCK.findall(page.read_text("utf-8"))


def picture(seed):
    return np.uint8(np.random.default_rng(seed).normal(70 + 100 * DISC, 8))


def fit_once(examples, **options):
    """Fit each kind of model once: the made-up images are all alike, and a fit takes seconds."""
    first = examples[0]()
    kind = first.hints.kind, first.image.shape, *first.cues, options.get("base") is None
    if kind not in FITTED:
        FITTED[kind] = fit(examples, **options)
    return FITTED[kind]


def save(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    if ".nii" in path.suffixes:
        nibabel.save(nibabel.Nifti1Image(np.uint8(np.dstack([values] * 5)), np.eye(4)), path)
    elif path.suffix == ".npy":
        np.save(path, np.uint8(values))
    else:
        Image.fromarray(np.uint8(values)).save(path)


def make_images(path, count=2):
    """Return the images at `path`, where there is then at least one file or `count` in a folder."""
    for image in [path] if path.suffix else [path / f"{name}.png" for name in range(count)]:
        if not image.exists():
            save(image, picture(zlib.crc32(image.name.encode())))
    return [path] if path.suffix else list_images(path)


def make_layers(path, images, values):
    for image in images:
        ending = ".nii.gz" if ".nii" in image.suffixes else ".png"
        save(path if path.suffix else path / (image_stem(image) + ending), values)


def make_table(path, images, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".json":
        entries = [{"id": k, "file_name": image.name} for k, image in enumerate(images)]
        boxes = [{"id": k, "image_id": k, "bbox": [3, 3, 18, 18]} for k in range(len(images))]
        path.write_text(json.dumps({"images": entries, "annotations": boxes}))
        return
    with path.open("w", newline="") as file:
        rows = [["name", *columns], *([image.name, *columns.values()] for image in images)]
        csv.writer(file).writerows(rows)


def is_own(path):
    return path.parts[:1] != ("data",)


class Shell:
    """Runs the lines of one page, making up the inputs that are a user's own."""

    def __init__(self):
        self.made_up = set()
        self.commands = typer.main.get_command(app).commands

    def run(self, line, parse_only):
        program, *words = shlex.split(line, comments=True) or [""]
        for script in re.findall(r"\bscripts/[\w./-]+", line):
            assert (ROOT / script).exists(), line
        for module in re.findall(r"-m (scripts[\w.]*)", line):
            place = ROOT / module.replace(".", "/")
            assert place.with_suffix(".py").exists() or (place / "__main__.py").exists(), line
        for extras in re.findall(r"\[([\w,]+)\]", line) if "install" in words else ():
            assert {*extras.split(",")} <= {*EXTRAS}, line
        if program != "pam-seg":
            return
        if words[0] in self.commands and "--help" not in words:
            given = self.commands[words[0]].make_context(words[0], words[1:]).params
            if parse_only or ONLY_PARSED.search(line):
                return
            assert not re.search(r"[ =](/|\.\./)", line), "it would leave the test's folder"
            self.make_up(given)
        with pytest.MonkeyPatch.context() as patch:
            for module in "segmentation", "segmentation.scoring.trials":
                patch.setattr(f"pam_seg.{module}.fit", fit_once)
            outcome = CliRunner().invoke(app, words, catch_exceptions=False)
        assert outcome.exit_code == 0, f"{line}\n{outcome.output}"

    def make_up(self, given):
        paths = [Path(p) for p in given.get("images") or given.get("given") or ()]
        if "folds" in given or ("given" in given and not given["strokes"]):
            folder = Path(paths[0] if paths else given["folder"])
            images = make_images(folder / "images", given.get("folds") or 2)
            make_layers(folder / "truth", images, 255 * DISC)
        else:
            images = [i for path in paths if is_own(path) for i in make_images(path)]
        unmarked, outer = given.get("unmarked_label", 0), given.get("background_label")
        layers = dict.fromkeys(("scribbles", "strokes"), INNER + 2 * OUTER) | {
            "labels": np.select(
                [INNER, OUTER], [1, unmarked if outer is None else outer], unmarked
            ),
            "trimap": np.select([INNER, OUTER], [255, 0], 128),
            "foreground": INNER,
            "background": OUTER,
            "probability": 20 + 200 * DISC,
        }
        for name, values in layers.items():
            for path in self.wanted(given.get(name)):
                make_layers(path, images, values)
        for path in self.wanted([cue.partition("=")[2] for cue in given.get("cue") or ()]):
            make_layers(path, images, RADIUS)
        for path in self.wanted(given.get("boxes")):
            make_table(path, images, x0=3, y0=3, x1=21, y1=21)
        for path in self.wanted(given.get("points")):
            make_table(path, images, x=12, y=12)
        for path in self.wanted(given.get("model")):
            if path.suffix:
                path.parent.mkdir(parents=True, exist_ok=True)
                fit_once([lambda: ps.Example(picture(0), DISC)] * 2).save(path)

    def wanted(self, given):
        """Yield the paths to make up. Those from earlier lines are made anew, for other images."""
        for path in map(Path, given if isinstance(given, list | tuple) else [given] * bool(given)):
            if is_own(path) and (path in self.made_up or not path.exists()):
                self.made_up.add(path)
                yield path


@pytest.mark.filterwarnings("ignore::pam_seg.mrf.NotConvergedWarning")
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    namespace, shell = {}, Shell()
    for excuse, language, code in blocks(page):
        if language == "python":
            compiled = compile(code, page.name, "exec")
            if not (excuse or ONLY_PARSED.search(code)):
                exec(compiled, namespace)
            continue
        lines = code.replace("\\\n", " ").splitlines()
        # Where commands have a prompt, the other lines are their output.
        for line in [line[2:] for line in lines if line.startswith("$ ")] or lines:
            shell.run(line, parse_only=bool(excuse))


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    titles = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+\.\w+)?(?:#([^)\s]*))?\)", page.read_text("utf-8"))
    for name, anchor in links:
        target = page.parent / (name or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)
