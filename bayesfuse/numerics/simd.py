"""Pieces that the compiled kernels share.

The C library's exp and log1p work on one number at a time. These polynomials, good to about 1e-13, let the
compiler work on a whole vector register at once, which is about ten times faster.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.core.ccallback import CFunc
from numba.core.sigutils import normalize_signature
from numpy.typing import NDArray

from bayesfuse.arrays import Floats
from bayesfuse.numerics.cache import cached, watch

# Sums may be reordered, but infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}
_APART = 64  # numbers: as many as an unrolled loop takes at once


def kernel[**P, R](function: Callable[P, R], *, strict: bool = False) -> Callable[P, R]:
    """Compile on first use, keep the result on disk, and run without the interpreter lock."""
    options: dict[str, Any] = {**_OPTIONS, "fastmath": False} if strict else _OPTIONS
    return cast(Callable[P, R], cached(numba.njit(nogil=True, **options)(function)))


def strict_kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A kernel whose own arithmetic is done as written, for many short loops over slices that feed a sampler.

    Which compiled form of such a loop runs can depend on where its arrays lie. Here all forms round alike.
    """
    return kernel(function, strict=True)


def inlined[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A piece of a kernel."""
    watch(function)
    return cast(Callable[P, R], numba.njit(forceinline=True, **_OPTIONS)(function))


def callback(signature: object) -> Callable[[Callable[..., object]], CFunc]:
    """A C function with an `address`, kept on disk as a kernel is. It is compiled or loaded at once."""

    def compile_now(function: Callable[..., object]) -> CFunc:
        compiled = cached(CFunc(function, normalize_signature(signature), locals={}, options=dict(_OPTIONS)))
        compiled.compile()
        return compiled

    return compile_now


@inlined
def zeros(count: int, kind: type = np.float64) -> NDArray[Any]:
    """An array for a kernel to write to, which lies well apart from every other.

    A compiled loop over arrays that happen to be close in memory falls back to a form that rounds differently.
    A sampler would magnify that, and its draws would not repeat.
    """
    return np.zeros(count + 2 * _APART, kind)[_APART : _APART + count]


@inlined
def zero_matrix(rows: int, columns: int) -> Floats:
    return zeros(rows * columns).reshape(rows, columns)


@inlined
def dot(first: Floats, second: Floats) -> float:
    """Over the length of the second."""
    total = 0.0
    for j in range(len(second)):
        total += first[j] * second[j]
    return total


@inlined
def decay(x: float) -> float:
    """exp(−|x|), which stops at about 1e-150 so that products of two stay normal floats."""
    x = abs(x)
    x = -x if x < 345.0 else -345.0
    power = np.floor(x * 1.4426950408889634 + 0.5)
    r = x - power * 0.6931471805599453
    # Terms go in pairs (Estrin's scheme), so that the processor can work on several at a time.
    r2 = r * r
    r4 = r2 * r2
    low = (1 + r) + r2 * (1 / 2 + r * (1 / 6))
    middle = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720 + r * (1 / 5040))
    high = (1 / 40320 + r * (1 / 362880)) + r2 * (1 / 3628800)
    series = low + r4 * (middle + r4 * high)
    return float(series * np.int64((np.int32(power) + 1023) << 52).view(np.float64))  # series × 2^power


@inlined
def positive_part(x: float) -> float:
    return x if x > 0.0 else 0.0


@inlined
def log_sigmoid(t: float) -> float:
    small = decay(t)
    s = small / (2.0 + small)  # log1p(small) = 2 atanh(s)
    q = s * s
    q2 = q * q
    q4 = q2 * q2
    low = (1 + q * (1 / 3)) + q2 * (1 / 5 + q * (1 / 7))
    middle = (1 / 9 + q * (1 / 11)) + q2 * (1 / 13 + q * (1 / 15))
    high = (1 / 17 + q * (1 / 19)) + q2 * (1 / 21 + q * (1 / 23))
    series = low + q4 * (middle + q4 * high)
    return -positive_part(-t) - 2.0 * s * series


@inlined
def sigmoid(t: float) -> float:
    small = decay(t)
    return (1.0 if t > 0.0 else small) / (1.0 + small)


@inlined
def project(vector: Floats, start: float, columns: Floats, first: int, out: Floats) -> None:
    """out = start + vector @ columns[:, first : first + len(out)], four terms to each pass over `out`."""
    count, at = len(out), np.uint64(first)  # unsigned, so that no index is checked for a negative value
    for j in range(count):
        out[j] = start
    whole = len(vector) - len(vector) % 4
    for k in range(0, whole, 4):
        a, b, c, d = vector[k], vector[k + 1], vector[k + 2], vector[k + 3]
        for j in range(count):
            i = at + np.uint64(j)
            out[j] += a * columns[k, i] + b * columns[k + 1, i] + c * columns[k + 2, i] + d * columns[k + 3, i]
    for k in range(whole, len(vector)):
        a = vector[k]
        for j in range(count):
            out[j] += a * columns[k, at + np.uint64(j)]
