"""Formal Bayes factors from the scores of one or more comparison systems.

The public names are listed in `__init__.pyi`. Each loads on first use, and its heavy libraries with it.
"""

import lazy_loader

__version__ = "0.4.0.dev0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
