"""The streams that docs/random.md specifies, in Python's integers and long double."""

import itertools

import numpy as np

HALF = 2**32 - 1


def philox(counter, key):
    (a, b, c, d), (first, second) = counter, key
    for _ in range(10):
        left, right = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = right >> 32 ^ b ^ first, right & HALF, left >> 32 ^ d ^ second, left & HALF
        first, second = first + 0x9E3779B9 & HALF, second + 0xBB67AE85 & HALF
    return a, b, c, d


def word(state, index, bits=64, attempt=0):
    key, draw = state
    position, part = divmod(index, 128 // bits)
    counter = (position & HALF, (position >> 32) + (attempt << 24), draw & HALF, draw >> 32)
    block = sum(
        value << 32 * at for at, value in enumerate(philox(counter, (key & HALF, key >> 32)))
    )
    return block >> bits * part & 2**bits - 1


def unit_uniform(state, index, dtype):
    limits = np.finfo(dtype)
    kept = limits.nmant + 1
    return (word(state, index, limits.bits) >> limits.bits - kept) / 2**kept


def standard_normal(state, index, dtype):
    limits = np.finfo(dtype)
    first = index & ~64
    chance = min(limits.dtype.type((word(state, first, limits.bits) | 1) / 2**limits.bits), 1)
    radius = np.sqrt(-2 * np.log(np.longdouble(min(chance, 1 - limits.epsneg))))
    quarters = np.longdouble(word(state, first + 64, limits.bits) % 4)
    quarters += unit_uniform(state, first + 64, dtype) - 0.5 + float(limits.epsneg) / 2
    angle = quarters * np.acos(np.longdouble(0))
    return radius * (np.cos(angle) if index == first else np.sin(angle)), radius


def integer_below(count, state, index):
    for attempt in itertools.count():
        value, rest = divmod(word(state, index, attempt=attempt) * count, 2**64)
        if rest >= 2**64 % count:
            return value
    raise AssertionError
