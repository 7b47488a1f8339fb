"""Open napari on a session."""

import os
import sys

import napari
from qtpy import QtWidgets

from pam_seg.gui.napari_plugin.panel import Panel
from pam_seg.gui.session import Session


def require_display() -> None:
    """Raise OSError where Qt would abort the process for want of a screen."""
    screens = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise OSError("cannot open napari: there is no display")


def open_viewer(session: Session) -> Panel:
    """Show a new viewer with the plugin's panel, and return that."""
    viewer = napari.Viewer(title="pam-seg")
    panel = Panel(viewer)
    viewer.window.add_dock_widget(panel, name="Annotate (pam_seg)")
    QtWidgets.QApplication.processEvents()  # so that the image is fitted to the room that is left
    panel.bench.start(session)
    panel.refresh()
    return panel


def run(session: Session) -> None:
    """Annotate until the viewer is closed. Raises OSError if something could not be saved."""
    bench = open_viewer(session).bench
    try:
        napari.run()
    finally:
        bench.stop()
    if bench.loss:
        raise OSError(bench.loss)
