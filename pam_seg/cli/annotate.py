"""`pam-seg annotate`."""

from pathlib import Path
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
    overwrite: options.Overwrite = False,
) -> None:
    """Paint hints in a window, and watch the mask follow.

    Hints are saved after every edit as STEM_hints.png or .tif, and are there again next time.
    """
    image, hints = inputs.read(path)
    chosen = options.load_model(model)
    figure = gui.window_figure(f"pam-seg: {path.name}")
    folder = folder or path.parent / "annotations"
    with_probability = hints.probability is not None
    store = files.AnnotationFiles(
        image, folder, inputs, with_probability=with_probability, overwrite=overwrite
    )
    hints_path = store.hints_path
    if store.saved_hints is not None:
        output.print_note(f"Going on from the hints in {hints_path}")
        hints = hints if inputs.has_hints else store.saved_hints
    editor = segmentation.Editor(
        image.pixels,
        **hints.keywords(),
        model=chosen,
        cues=image.cues,
        spacing=image.spacing,
        channel_axis=-1,
    )
    if store.saved_hints is not None and inputs.has_hints:
        editor.load_hints(hints_path)  # as an edit, so that undo brings back the options' hints

    window = gui.AnnotationWindow(figure, editor, store, n_samples=samples)
    window.run()
    if window.result_saved:
        output.print_line(f"The hints, the mask and the overview are in {folder}")
    elif hints_path.exists():
        output.print_line(
            f"The hints are in {hints_path}. Their mask is not saved: give that file to "
            "`pam-seg segment` as --scribbles, or annotate again and press s."
        )
