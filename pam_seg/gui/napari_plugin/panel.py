"""The plugin's dock widget. It decides nothing."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image
from qtpy import QtCore, QtWidgets

from pam_seg.gui import wording
from pam_seg.gui.napari_plugin.workbench import Workbench
from pam_seg.gui.session import Session
from pam_seg.segmentation import Model, Objects
from pam_seg.segmentation.markup import BACKGROUND

_POLL_MILLISECONDS = 40
_MODES = "These objects", "Everything like this"
_TOOLS = "paint", "erase", "click", "box"
_WELCOME = "Select an image layer and press Use layer, or open a file or a folder."


class Panel(QtWidgets.QWidget):
    """Buttons, measurements and the table of objects, for a `Workbench`."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        # napari hands plugins a proxy, whose layers would be proxies too.
        self.bench = bench = Workbench(getattr(napari_viewer, "__wrapped__", napari_viewer))
        self.buttons: dict[str, QtWidgets.QPushButton] = {}
        self._listed: tuple[Session | None, Objects | None] = None, None
        self.images, self.mode, self.models = (QtWidgets.QComboBox() for _ in range(3))
        self.mode.addItems(_MODES)
        self.models.addItems(["Default model", "sam (Segment Anything)"])
        self._models: list[Model | str | None] = [None, "sam"]  # a name, until it is chosen
        self.drawing, self.measures, self.status = (_text() for _ in range(3))
        self.table = _table()

        self._work = QtWidgets.QWidget()
        growing = QtWidgets.QSizePolicy.Policy
        self.setSizePolicy(growing.Preferred, growing.Expanding)  # or napari pads it instead
        page, work = QtWidgets.QVBoxLayout(self), QtWidgets.QVBoxLayout(self._work)
        work.setContentsMargins(0, 0, 0, 0)
        row, button = partial(_row, work), self._button
        _row(
            page,
            button("Use layer", self._use_layer),
            button("Open file", partial(self._open, folder=False)),
            button("Open folder", partial(self._open, folder=True)),
        )
        row(self.images, button("Next image", lambda: self._session.step()))
        row(self.mode)
        row(self.models, button("Model file", self._add_model_file))
        row(*(button(tool.title(), partial(bench.use, tool)) for tool in _TOOLS))
        row(
            button("Object", lambda: self._draw(bench.hints.last_object)),
            button("New object", lambda: self._draw(bench.hints.unused_label())),
            button("Background", partial(self._draw, BACKGROUND)),
        )
        for widget in self.drawing, self.measures, self.table:
            work.addWidget(widget)
        row(button("Go to suggestion", self._suggest), button("Save", self._save))
        page.addWidget(self._work)
        page.addWidget(self.status)
        self.buttons["Next image"].setToolTip("The least certain one that you have not yet seen")
        self.buttons["Save"].setToolTip("The results, and any learned model. Hints save themselves")

        self.images.activated.connect(lambda index: self._act(partial(self._go_to_image, index)))
        for choice in self.mode, self.models:
            choice.activated.connect(lambda _: self._act(self._choose))
        self.table.cellClicked.connect(lambda index, _: self._act(partial(self._select, index)))
        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self._tick)
        self._timer.start(_POLL_MILLISECONDS)
        self.destroyed.connect(lambda: bench.stop())
        application: Any = QtWidgets.QApplication.instance()
        application.aboutToQuit.connect(bench.stop)
        self.refresh()

    def refresh(self) -> None:
        """Show the session's state."""
        bench, session = self.bench, self.bench.session
        self._work.setEnabled(session is not None)
        alarm = bench.fault or (session.alarm if session else "")
        self.status.setText(alarm or (session.status if session else _WELCOME))
        self.status.setStyleSheet("color: #ff7b72" if alarm else "")
        if session is None:
            return
        if session is not self._listed[0]:
            self.images.clear()
            self.images.addItems([path.name for path in session.paths])
        if session.model not in self._models:
            self._list_model(session.model, "The model given")
        self.images.setCurrentIndex(session.paths.index(session.image.path))
        self.mode.setCurrentIndex(int(session.learning))
        self.models.setCurrentIndex(self._models.index(session.model))
        for widget in self.models, self.buttons["Model file"], self.buttons["New object"]:
            widget.setEnabled(not session.learning)
        self.buttons["Box"].setEnabled(not session.learning)
        self.buttons["Next image"].setEnabled(len(session.paths) > 1)
        update = session.controller.update
        self.buttons["Go to suggestion"].setEnabled(update.suggestion is not None)
        counted = "" if update.objects is None else wording.count(update.objects)
        self.measures.setText(f"{session.controller.size}\n{counted}")
        if update.objects is not self._listed[1]:
            self._fill_table(update.objects)
        self._listed = session, update.objects

    @property
    def _session(self) -> Session:
        assert self.bench.session is not None  # Without one, the controls are disabled.
        return self.bench.session

    def _tick(self) -> None:
        if self.bench.poll() or self._work.isEnabled() != (self.bench.session is not None):
            self.refresh()
        if self.bench.session is not None:
            label = self.bench.hints.label
            names = {0: "nothing (label 0 erases)", BACKGROUND: "the background (label 2)"}
            self.drawing.setText(f"Drawing {names.get(label, f'object {label}')}.")

    def _act(self, action: Callable[[], object]) -> None:
        self.bench.poll()  # so that the action knows of the last stroke
        with self.bench.reporting():
            action()
        self.bench.poll()
        self.refresh()

    def _button(self, text: str, action: Callable[[], object]) -> QtWidgets.QPushButton:
        self.buttons[text] = button = QtWidgets.QPushButton(text)
        button.clicked.connect(lambda *_: self._act(action))
        return button

    def _use_layer(self) -> None:
        layers = self.bench.viewer.layers
        ours = self.bench.results.layers if hasattr(self.bench, "results") else []
        offered = [layer for layer in layers if isinstance(layer, Image) and layer not in ours]
        chosen = [layer for layer in offered if layer in layers.selection] or offered
        if len(chosen) != 1:
            raise ValueError("Select one image layer first.")
        self.bench.start_on_layer(chosen[0])

    def _open(self, *, folder: bool) -> None:
        dialog = QtWidgets.QFileDialog
        path = dialog.getExistingDirectory(self) if folder else dialog.getOpenFileName(self)[0]
        if path:
            self.bench.start_on_files(Path(path))

    def _go_to_image(self, index: int) -> None:
        self._session.open(self._session.paths[index])

    def _add_model_file(self) -> None:
        path = QtWidgets.QFileDialog.getOpenFileName(self, filter="Models (*.json)")[0]
        if path:
            self._list_model(Model.load(path), Path(path).name)
            self._choose()

    def _list_model(self, model: Model | None, name: str) -> None:
        self._models.append(model)
        self.models.addItem(name)
        self.models.setCurrentIndex(len(self._models) - 1)

    def _choose(self) -> None:
        index = self.models.currentIndex()
        if isinstance(model := self._models[index], str):
            model = self._models[index] = Model.default(model)
        self._session.choose(learning=bool(self.mode.currentIndex()), model=model)

    def _draw(self, label: int) -> None:
        self.bench.hints.label = label

    def _suggest(self) -> None:
        if (position := self._session.controller.update.suggestion) is not None:
            self.bench.go_to(position)

    def _save(self) -> None:
        self._session.controller.save()

    def _select(self, row: int) -> None:
        if (found := self._listed[1]) is None:
            return
        label = self.table.model().index(row, 0).data()
        if window := found.windows.get(label):
            self.bench.go_to(np.array([(side.start + side.stop) // 2 for side in window]))
        if not self._session.learning and label in self._session.controller.markup.objects:
            self._draw(label)

    def _fill_table(self, found: Objects | None) -> None:
        self.table.setSortingEnabled(False)
        self.table.clearContents()
        self.table.setRowCount(0 if found is None else len(found.windows))
        for row, values in enumerate([] if found is None else wording.rows(found)):
            for column, value in enumerate(values):
                item = QtWidgets.QTableWidgetItem()
                item.setData(QtCore.Qt.ItemDataRole.DisplayRole, value)
                self.table.setItem(row, column, item)
        self.table.setSortingEnabled(True)


def _row(page: QtWidgets.QVBoxLayout, *widgets: QtWidgets.QWidget) -> None:
    row = QtWidgets.QHBoxLayout()
    for widget in widgets:
        if isinstance(widget, QtWidgets.QComboBox):  # A long file name must not widen the panel.
            widget.setSizeAdjustPolicy(
                widget.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
        row.addWidget(widget, int(isinstance(widget, QtWidgets.QComboBox)))
    page.addLayout(row)


def _text() -> QtWidgets.QLabel:
    """Return a label that wraps, and takes no file name for markup."""
    label = QtWidgets.QLabel()
    label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(QtCore.Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(True)
    return label


def _table() -> QtWidgets.QTableWidget:
    table = QtWidgets.QTableWidget(0, len(wording.COLUMNS))
    table.setHorizontalHeaderLabels(list(wording.COLUMNS.values()))
    table.horizontalHeader().setSectionResizeMode(QtWidgets.QHeaderView.ResizeMode.Stretch)
    table.verticalHeader().hide()
    table.setEditTriggers(table.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(table.SelectionBehavior.SelectRows)
    table.sortByColumn(0, QtCore.Qt.SortOrder.AscendingOrder)
    return table
