"""Binary Markov random fields: energies, exact minima, samples and learning."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
