"""Convolution, pooling and batch norm in plain NumPy, one tap of the window at a time.

Settings have one entry for each spatial axis, and `padding` a pair: before and after.
"""

import numpy as np


def _taps(padded, size, stride, dilation, lengths):
    """Each tap's index, and the input that it meets at every output position."""
    for tap in np.ndindex(*size):
        settings = zip(tap, dilation, stride, lengths, strict=True)
        yield (
            tap,
            padded[:, :, *[slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, s, n in settings]],
        )


def _lengths(shape, size, stride, padding, dilation, ceil_mode=False):
    lengths = []
    for n, k, s, (before, after), d in zip(shape[2:], size, stride, padding, dilation, strict=True):
        whole, rest = divmod(before + n + after - (k - 1) * d - 1, s)
        partial = ceil_mode and rest > 0 and (whole + 1) * s < before + n
        lengths.append(whole + 1 + partial)
    return lengths


def _padded(x, padding, value):
    return np.pad(x, [(0, 0), (0, 0), *padding], constant_values=value)


def conv(x, weight, bias=None, *, stride, padding, dilation, groups=1):
    size, outputs = weight.shape[2:], weight.shape[0]
    lengths = _lengths(x.shape, size, stride, padding, dilation)
    total = np.zeros((len(x), groups, outputs // groups, np.prod(lengths)), x.dtype)
    for tap, met in _taps(_padded(x, padding, 0), size, stride, dilation, lengths):
        factors = weight[:, :, *tap].reshape(groups, outputs // groups, weight.shape[1])
        total += factors @ met.reshape(len(x), groups, weight.shape[1], total.shape[-1])
    total = total.reshape(len(x), outputs, *lengths)
    return total if bias is None else total + bias.reshape(outputs, *[1] * len(size))


def conv_gradients(x, weight, g, *, stride, padding, dilation, groups=1):
    """For the image and for the weights, from that of the result."""
    padded, window = _padded(x, padding, 0), (weight.shape[2:], stride, dilation, g.shape[2:])
    of_padded, of_weight = np.zeros_like(padded), np.zeros_like(weight)
    slopes = g.reshape(len(g), groups, len(weight) // groups, -1)
    for (tap, met), (_, sums) in zip(
        _taps(padded, *window), _taps(of_padded, *window), strict=True
    ):
        factors = weight[:, :, *tap].reshape(groups, -1, weight.shape[1])
        sums[...] += (factors.mT @ slopes).reshape(sums.shape)
        shares = slopes @ met.reshape(len(x), groups, weight.shape[1], -1).mT
        of_weight[:, :, *tap] = shares.sum(0).reshape(weight.shape[:2])
    inside = [
        slice(before, before + n) for (before, _), n in zip(padding, x.shape[2:], strict=True)
    ]
    return of_padded[:, :, *inside], of_weight


def _windows(x, size, stride, padding, dilation, ceil_mode, *, border, beyond):
    lengths = _lengths(x.shape, size, stride, padding, dilation, ceil_mode)
    padded = _padded(_padded(x, padding, border), [(0, s) for s in stride], beyond)
    return np.stack([met for _, met in _taps(padded, size, stride, dilation, lengths)])


def max_pool(x, size, *, stride, padding, dilation, ceil_mode=False):
    window = (size, stride, padding, dilation, ceil_mode)
    return _windows(x, *window, border=-np.inf, beyond=-np.inf).max(0)


def avg_pool(x, size, *, stride, padding, dilation, ceil_mode=False, count_padding=True):
    window = (size, stride, padding, dilation, ceil_mode)
    counts = _windows(np.ones_like(x), *window, border=count_padding, beyond=0).sum(0)
    with np.errstate(invalid="ignore"):
        return _windows(x, *window, border=0, beyond=0).sum(0) / counts


def _positions(x, *window):
    """Of the element under each tap of each window, or -1."""
    return _windows(np.arange(x.size).reshape(x.shape), *window, border=-1, beyond=-1)


def _added_at(positions, shares, x):
    sums = np.bincount(positions.ravel() + 1, shares.ravel(), x.size + 1)
    return sums[1:].reshape(x.shape).astype(x.dtype)


def max_pool_gradient(x, g, size, *, stride, padding, dilation, ceil_mode=False):
    window = (size, stride, padding, dilation, ceil_mode)
    first = _windows(x, *window, border=-np.inf, beyond=-np.inf).argmax(0, keepdims=True)
    return _added_at(np.take_along_axis(_positions(x, *window), first, 0), g, x)


def avg_pool_gradient(x, g, size, *, stride, padding, dilation, ceil_mode, count_padding):
    window = (size, stride, padding, dilation, ceil_mode)
    counts = _windows(np.ones(x.shape), *window, border=count_padding, beyond=0).sum(0)
    positions = _positions(x, *window)
    return _added_at(positions, np.broadcast_to(g / np.maximum(counts, 1), positions.shape), x)


def batch_norm(x, mean, variance, weight=1.0, bias=0.0, *, eps=1e-5):
    last = np.moveaxis(x, 1, -1)
    return np.moveaxis((last - mean) / np.sqrt(variance + eps) * weight + bias, -1, 1)


def random_window(rng, rank):
    """An input's spatial shape, a window's size, and settings under which it fits."""
    size, stride, dilation = (rng.integers(1, top, rank).tolist() for top in (4, 4, 3))
    padding = (rng.integers(0, 3, (rank, 2)) * rng.integers(2)).tolist()
    space = [
        max((k - 1) * d + 1 - sum(sides), 1) + int(rng.integers(16 // rank))
        for k, d, sides in zip(size, dilation, padding, strict=True)
    ]
    return space, size, {"stride": stride, "padding": padding, "dilation": dilation}
