"""Exact minimum cuts: a compiled solver for grids, and PyMaxflow for other graphs."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
