"""Exact minimum cuts: one compiled solver for grids, and one for any graph."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
