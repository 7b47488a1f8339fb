"""`pam-seg annotate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pam_seg import files, gui, segmentation
from pam_seg.cli import options, output


@options.with_inputs
def annotate(
    path: Annotated[
        Path, Argument(metavar="IMAGE", help="An image or a volume; with --napari, or a folder.")
    ],
    inputs: "files.Inputs",
    folder: Annotated[
        Path | None,
        Option("-o", "--output", metavar="DIR", help="By default annotations/ beside the image."),
    ] = None,
    napari: Annotated[
        bool, Option("--napari", help="Use napari: for several objects, learning and folders.")
    ] = False,
    model: options.ModelFile = None,
    samples: options.Samples = segmentation.DEFAULT_SAMPLES,
    overwrite: options.Overwrite = False,
) -> None:
    """Paint hints in a window, and watch the mask follow.

    Hints are saved after every edit as STEM_hints.png, .tif or .nii.gz, and are there next time.
    """
    open_in = _in_napari if napari else _in_window
    open_in(path, folder, inputs, options.load_model(model), samples, overwrite)


def _in_napari(
    path: Path, folder: Path | None, inputs: "files.Inputs", model: Any, samples: int, force: bool
) -> None:
    from pam_seg.gui.napari_plugin import launch

    launch.require_display()
    settings = {"model": model, "n_samples": samples, "overwrite": force}
    session = gui.Session.of_path(path, folder, inputs, **settings)
    launch.run(session)
    output.print_line(f"All that you drew or saved is in {session.folder}")


def _in_window(
    path: Path, folder: Path | None, inputs: "files.Inputs", model: Any, samples: int, force: bool
) -> None:
    if path.is_dir():
        raise ValueError(f"{path} is a folder; give one image, or add --napari")
    image, hints = inputs.read(path)
    figure = gui.window_figure(f"pam-seg: {path.name}")
    folder = folder or files.annotations_beside(path)
    with_probability = hints.probability is not None
    store = files.AnnotationFiles(
        image, folder, inputs, with_probability=with_probability, overwrite=force
    )
    saved, hints_path = store.saved_hints, store.hints_path
    if saved is not None:
        if len(saved.objects) > 1:
            raise ValueError(f"{hints_path} marks several objects; add --napari to open it")
        output.print_note(f"Going on from the hints in {folder}")
        hints = hints if inputs.has_hints else saved.hints()
    editor = segmentation.Editor(image.pixels, **hints.keywords(), model=model, **image.keywords())
    if saved is not None and inputs.has_hints:
        editor.set_hints(saved.hints())  # as an edit, so that undo brings back the options' hints

    window = gui.AnnotationWindow(figure, editor, store, n_samples=samples, unit=image.size_unit)
    window.run()
    if window.result_saved:
        output.print_line(f"The hints, the mask and the overview are in {folder}")
    elif hints_path.exists():
        output.print_line(
            f"The hints are in {hints_path}. Their mask is not saved: give that file to "
            "`pam-seg segment` as --scribbles, or annotate again and press s."
        )
