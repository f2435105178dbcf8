"""Small neural networks from scratch: fast on a CPU, and open to inspection."""

import lazy_loader

from glassnet import forking as _forking  # noqa: F401 (It must hear of a fork that comes before any other use.)

# The public names are listed in __init__.pyi. Each is imported on first use, because scikit-learn, Numba and
# Matplotlib would add over a second to every start.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
