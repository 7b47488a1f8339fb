"""Integers wide enough to add floats of any sizes without rounding.

A number is a row of digits, the lowest first. Only the last digit may be negative. In an array
of one axis, each entry is a whole number.
"""

import numpy as np

from pam_seg._util.jit import inline, lean_kernel
from pam_seg._util.memory import require_memory
from pam_seg._util.types import Floats

_DIGIT_BITS = 60
_DIGIT_MASK = 2**_DIGIT_BITS - 1
_MANTISSA_BITS = 53


def wide_sums(values: Floats, rows: np.ndarray, n_rows: int) -> np.ndarray:
    """Return `n_rows` numbers in one unit: each the sum of the `values` that name it in `rows`."""
    nonzero = values != 0
    fractions, exponents = np.frexp(values[nonzero].astype(float))
    shifts = (exponents - exponents.min(initial=exponents.max(initial=0))).astype(np.int64)
    n_bits = int(shifts.max(initial=0)) + _MANTISSA_BITS + len(values).bit_length()
    width = n_bits // _DIGIT_BITS + 1
    require_memory(8 * width * n_rows, "cutting terms of such different sizes")
    numbers = np.zeros((n_rows + 1, width), np.int64)
    mantissas = np.ldexp(fractions, _MANTISSA_BITS).astype(np.int64)
    _accumulate(numbers, rows[nonzero], mantissas, shifts)
    return numbers[:-1]


@inline
def add(numbers: np.ndarray, row: int, other: int, sign: int) -> None:
    """Add `sign` times the number `other` to the number `row`."""
    if numbers.ndim == 1:
        numbers[np.uint64(row)] += sign * numbers[np.uint64(other)]
        return
    carry, last = 0, numbers.shape[1] - 1
    for digit in range(last):
        total = numbers[row, digit] + sign * numbers[other, digit] + carry
        numbers[row, digit], carry = total & _DIGIT_MASK, total >> _DIGIT_BITS
    numbers[row, last] += sign * numbers[other, last] + carry


@inline
def sign_of(numbers: np.ndarray, row: int) -> int:
    """Return -1, 0 or 1."""
    if numbers.ndim == 1:
        return np.sign(numbers[np.uint64(row)])
    for digit in range(numbers.shape[1] - 1, -1, -1):
        if numbers[row, digit]:
            return 1 if numbers[row, digit] > 0 else -1
    return 0


@inline
def lesser(numbers: np.ndarray, row: int, other: int) -> int:
    """Return the row that holds the lesser number."""
    if numbers.ndim == 1:
        return row if numbers[np.uint64(row)] <= numbers[np.uint64(other)] else other
    for digit in range(numbers.shape[1] - 1, -1, -1):
        if numbers[row, digit] != numbers[other, digit]:
            return row if numbers[row, digit] < numbers[other, digit] else other
    return row


@lean_kernel
def _accumulate(
    numbers: np.ndarray, rows: np.ndarray, mantissas: np.ndarray, shifts: np.ndarray
) -> None:
    scratch = len(numbers) - 1
    for k in range(len(rows)):
        size, (lowest, shift) = abs(mantissas[k]), divmod(shifts[k], _DIGIT_BITS)
        low, high = (size & (_DIGIT_MASK >> shift)) << shift, size >> (_DIGIT_BITS - shift)
        for digit in range(numbers.shape[1]):
            numbers[scratch, digit] = low if digit == lowest else high * (digit == lowest + 1)
        add(numbers, rows[k], scratch, 1 if mantissas[k] > 0 else -1)
