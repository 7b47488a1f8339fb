"""Pictures of a result, a cut-out and the two windows. Each function gets a scratch folder."""

from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

import pam_seg as ps

DATA = Path(__file__).parents[2] / "data"


def portrait() -> "tuple[ps.files.ImageFile, ps.Hints]":
    return ps.files.Inputs(scribbles=DATA / "astronaut_scribbles.png").read(DATA / "astronaut.jpg")


def overview(_: Path) -> Image.Image:
    image, hints = portrait()
    return ps.plots.overview(ps.segment(image.pixels, **hints.keywords()), image.path.name)


def annotate(folder: Path) -> Image.Image:
    (image, hints), canvas = portrait(), FigureCanvasAgg(Figure(figsize=(12, 6.6)))
    editor = ps.Editor(image.pixels, **hints.keywords())
    window = ps.gui.AnnotationWindow(canvas.figure, editor, ps.files.AnnotationFiles(image, folder))
    window.poll(wait=True)
    canvas.draw()
    window.finish()
    return Image.fromarray(np.asarray(canvas.buffer_rgba()))


def cutout(_: Path) -> Image.Image:
    image, hints = portrait()
    result = ps.segment(image.pixels, **hints.keywords())
    soft, head = result.alpha(), np.s_[5:135, 140:310]
    edges = [
        (result.mask, image.pixels),
        (soft, ps.segmentation.foreground_colours(image.pixels, soft)),
    ]
    rows = [
        np.hstack(
            [(ground + alpha[..., None] * (colours - ground))[head] for alpha, colours in edges]
        )
        for ground in (0.0, 255.0)
    ]
    picture = Image.fromarray(np.vstack(rows).round().astype(np.uint8))
    picture = picture.resize((3 * picture.width, 3 * picture.height), Image.Resampling.NEAREST)
    for x, text in (8, "--hard-edge"), (8 + picture.width // 2, "--cutout"):
        ImageDraw.Draw(picture).text((x, 6), text, "white", font_size=20)
    return picture


def napari(folder: Path) -> Image.Image:
    from napari.settings import get_settings
    from qtpy.QtWidgets import QApplication

    from pam_seg.gui.napari_plugin.launch import open_viewer

    get_settings(None)  # the defaults, not the user's own
    panel = open_viewer(ps.gui.Session([DATA / "coins.png"], folder))
    bench, viewer = panel.bench, panel.bench.viewer
    viewer.window.resize(1400, 820)
    for top, left, bottom, right in (24, 128, 77, 182), (25, 188, 77, 243), (10, 300, 78, 370):
        bench.hints.boxes.add_rectangles(np.array([[top, left], [bottom, right]]))
    for row, column in (193, 212), (260, 173):
        bench.hints.label = bench.hints.unused_label()
        for step in range(-15, 16):
            bench.hints.strokes.paint((row + step // 3, column + step), bench.hints.label)
    bench.hints.label = 2
    bench.hints.clicks.add([[160, 200], [205, 243], [226, 205], [235, 140], [280, 210]])
    bench.hints.clicks.selected_data = set()
    bench.poll(wait=True)
    panel.refresh()
    QApplication.processEvents()
    viewer.reset_view()
    QApplication.processEvents()
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False))
    viewer.close()
    return picture
