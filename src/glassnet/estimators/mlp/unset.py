"""Defaults that equal scikit-learn's, yet can be told from the same values given by a user.

The mark is the value's type, so it survives `get_params`, `clone` and pickling.
"""

from typing import Any


class Unset:
    def __call__(self) -> Any:
        """The plain value. scikit-learn admits a default of any type but a built-in one only if it is callable."""
        return type(self).__bases__[-1](self)


class _Layers(Unset, tuple[int, ...]):
    pass


class _Name(Unset, str):
    pass


class _Count(Unset, int):
    pass


LAYERS: Any = _Layers((100,))
ACTIVATION: Any = _Name("relu")
MAX_ITER: Any = _Count(200)
