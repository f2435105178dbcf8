"""The playground's data, as its network takes them. The Python copied from the page calls these."""

import os
from collections.abc import Sequence
from types import ModuleType
from typing import Any, Literal

from glassnet import checks
from glassnet.lessons import maclaurin, product, two_layer
from glassnet.lessons.page import SEED, Split
from glassnet.playground import toys

__all__ = ["lesson", "lesson_start", "table", "toy"]

Lesson = Literal["maclaurin", "product", "two-layer"]

_LESSONS: dict[str, ModuleType] = {"maclaurin": maclaurin, "product": product, "two-layer": two_layer}


def toy(shape: str, noise: float = 0.1, test_share: float = 0.3, seed: int = 0) -> Split:
    """Draw 400 points of two classes on a plane.

    Parameters
    ----------
    shape : {"circles", "xor", "moons", "spiral"}
    noise, test_share : float
    seed : int

    Returns
    -------
    X, y, X_test, y_test : ndarray

    Examples
    --------
    >>> import glassnet
    >>> glassnet.datasets.toy("moons")[0].shape
    (280, 2)
    """
    checks.check_option("shape", shape, checks.one_of(*toys.SHAPES))
    return toys.rows(shape, noise, test_share, seed)


def lesson(name: Lesson, seed: int = SEED) -> Split:
    """Give a lesson's rows.

    Parameters
    ----------
    name : {"maclaurin", "product", "two-layer"}
    seed : int

    Returns
    -------
    X, y, X_test, y_test : ndarray

    Examples
    --------
    >>> import glassnet
    >>> glassnet.datasets.lesson("product")[0].shape
    (352, 2)
    """
    checks.check_option("name", name, checks.one_of(*_LESSONS))
    return maclaurin.rows() if name == "maclaurin" else _LESSONS[name].rows(seed)


def lesson_start(name: Lesson, sizes: Sequence[int], seed: int = SEED) -> dict[str, Any]:
    """Draw starting weights as a lesson's tutorial does.

    Parameters
    ----------
    name : {"maclaurin", "product", "two-layer"}
    sizes : sequence of int
    seed : int

    Returns
    -------
    dict
        Keyword arguments for `Network`.

    Examples
    --------
    >>> import glassnet
    >>> glassnet.Network([2, 8, 1], **glassnet.datasets.lesson_start("product", [2, 8, 1])).sizes
    (2, 8, 1)
    """
    checks.check_option("name", name, checks.one_of(*_LESSONS))
    return _LESSONS[name].start(sizes, seed)


def table(
    file: str | os.PathLike[str], target: str, test_share: float = 0.3, seed: int = 0, **options: Any
) -> Split:
    """Read up to 5,000 rows of a file, one-hot encoded and standardised.

    Parameters
    ----------
    file : path
    target : str
    test_share : float
    seed : int
    **options
        `task`, and those of `read_table`.

    Returns
    -------
    X, y, X_test, y_test : ndarray

    Examples
    --------
    >>> import glassnet
    >>> len(glassnet.datasets.table("examples/penguins.csv", "species")[0])
    241
    """
    from glassnet.playground.own_table import OwnTable

    return OwnTable(os.fspath(file), target, **options).dataset(test_share, seed).rows
