"""From an image and hints to an energy, a mask and marginals."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

DEFAULT_SAMPLES = 64
