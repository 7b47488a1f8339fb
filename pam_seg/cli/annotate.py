"""`pam-seg annotate`."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

from typer import Argument, Option

from pam_seg import files, gui, segmentation
from pam_seg.cli import options, output


@options.with_inputs
def annotate(
    path: Annotated[Path, Argument(metavar="IMAGE", help="An image or a volume.")],
    inputs: "files.Inputs",
    folder: Annotated[
        Path | None,
        Option("-o", "--output", metavar="DIR", help="By default annotations/ beside the image."),
    ] = None,
    model: options.ModelFile = None,
    samples: options.Samples = segmentation.DEFAULT_SAMPLES,
) -> None:
    """Paint hints in a window, and watch the mask follow.

    Hints are saved after every edit as STEM_hints.png or .tif, and are there again next time.
    """
    image, hints = inputs.read(path)
    figure = gui.window_figure(f"pam-seg: {path.name}")
    folder = folder or path.parent / "annotations"
    stem = _own_stem(image)
    _prepare_folder(folder, stem, image, inputs)

    hints_path = _hints_path(folder, stem, len(image.shape) == 2 and hints.probability is None)
    resumed = hints_path.exists()
    if resumed:
        output.print_note(f"Going on from the hints in {hints_path}")
        if not inputs.has_hints:
            hints = segmentation.load_hints(hints_path, shape=image.shape)
    editor = segmentation.Editor(
        image.pixels,
        **hints.keywords(),
        model=None if model is None else segmentation.Model.load(model),
        spacing=image.spacing,
        channel_axis=-1,
    )
    if resumed and inputs.has_hints:
        editor.load_hints(hints_path)  # as an edit, so that undo brings back the options' hints

    save = partial(files.write_result, image=image, folder=folder, stem=stem)
    window = gui.AnnotationWindow(figure, editor, hints_path, save, n_samples=samples)
    window.run()
    if window.result_saved:
        output.print_line(f"The hints, the mask and the overview are in {folder}")
    elif hints_path.exists():
        output.print_line(
            f"The hints are in {hints_path}. Their mask is not saved: give that file to "
            "`pam-seg segment` as --scribbles, or annotate again and press s."
        )


def _own_stem(image: "files.ImageFile") -> str:
    """Return the image's stem, with its extension if a neighbour has the same stem."""
    from pam_seg.files.folders import fold, image_stem, list_images

    stems = [fold(image_stem(other)) for other in list_images(image.path.parent)]
    return image.path.name.replace(".", "_") if stems.count(fold(image.stem)) > 1 else image.stem


def _prepare_folder(
    folder: Path, stem: str, image: "files.ImageFile", inputs: "files.Inputs"
) -> None:
    """Fail now, before any stroke is drawn, if saving would fail or overwrite an input."""
    from pam_seg.files.outputs.results import result_paths

    outputs = result_paths(image, folder, stem, probability=True, overview=True, cutout=False)
    for taken in inputs.hint_files([image.path]) & {path.resolve() for path in outputs.values()}:
        raise ValueError(f"{taken} is an input and would be overwritten; choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(f"cannot write in {folder} ({error.strerror}); choose one with -o") from None


def _hints_path(folder: Path, stem: str, fits_png: bool) -> Path:
    png, tiff = (folder / f"{stem}_hints{suffix}" for suffix in (".png", ".tif"))
    if png.exists() and not fits_png:
        raise ValueError(f"{png} cannot hold these hints; move it away or choose another folder")
    return png if fits_png and not tiff.exists() else tiff
