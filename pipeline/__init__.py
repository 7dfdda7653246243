"""Rebuild the MedKIT benchmark from HemOnc and PubMed, review it, and evaluate models on it.

`__init__.pyi` lists the whole public API. It loads on first use, so `--help` stays quick.
"""

import lazy_loader

from .base.about import VERSION as __version__

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["__version__"]
__all__ += _names
