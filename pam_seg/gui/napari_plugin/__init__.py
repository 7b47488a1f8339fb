"""The napari plugin: layers and a panel over a `Session`."""

try:
    import napari  # noqa: F401
except ImportError:
    raise ImportError("this needs napari: install pam_seg with its [napari] extra") from None
