"""Calls that NumPy spells the same way, on a vector `a`, a shorter `v` and a matrix `m`."""

import types

import numpy as np

numpy = types.SimpleNamespace(
    **vars(np),
    sliding_window_view=np.lib.stride_tricks.sliding_window_view,
    cumulative_max=lambda x, axis=0: np.maximum.accumulate(x, axis),
    cumulative_min=lambda x, axis=0: np.minimum.accumulate(x, axis),
)

# These also take complex numbers.
LINEAR = [
    *(
        f"xp.{name}({operands}, '{mode}')"
        for name in ("convolve", "correlate")
        for operands in ("a, v", "v, a")
        for mode in ("full", "same", "valid")
    ),
    "xp.convolve(a.real, v)",
    "xp.correlate(a, v.real)",
    "xp.sliding_window_view(a * 2, 3)[::2] * 3",
    "xp.sliding_window_view(m + 1, (2, 3)).sum(-1)",
    "xp.sliding_window_view(m, (2, 2), (0, 0)) + 0",
    "xp.polyval(v, m / 3)",
    "xp.polyval(m, v[:1])",
    "xp.vander(v, 4)",
    "xp.vander(a, 3, increasing=True)",
    "xp.trapezoid(a)",
    "xp.trapezoid(m, dx=v[0], axis=0)",
    "xp.trapezoid(m, m * m)",
    "xp.trapezoid(m, m[:, 0], axis=0)",
    "xp.gradient(a)",
    "xp.gradient(m, 0.5, edge_order=2)[1]",
    "xp.gradient(m, xp.cumsum(m[:, 0].real ** 2 + 1), 2.0)[0]",
    "xp.gradient(a, xp.cumsum(a.real**2 + 1), edge_order=2)",
    "xp.gradient(m, xp.arange(m.shape[1]), axis=-1)",
    "xp.kron(m, v)",
    "xp.kron(m[:2], m[:3])",
    "xp.inner(m, m[:2])",
    "xp.inner(m, m[0])",
    "xp.inner(a, v[0])",
    "xp.vdot(m, m + 1)",
    "xp.sinc(a)",
    "xp.select([a.real > 1, a.real > 0], [a, 2.5], v[0])",
    "xp.delete(a, -2)",
    "xp.delete(m, [0, -1, 0], 1)",
    "xp.insert(a, 2, v)",
    "xp.insert(m, -1, m[:, 0], 1)",
    "xp.insert(a, [2, 0, 2], v[:3])",
    "xp.insert(m, [1, 3], 7, axis=0)",
    "xp.dstack([m, m * 2])",
    "xp.dstack([a, a])",
    *(f"xp.rot90(m, {k}) + 0" for k in range(-1, 3)),
    "xp.nanprod(gaps(m), 1)",
    "xp.nancumsum(gaps(m))",
    "xp.nancumprod(gaps(m), 1)",
    "xp.nansum(gaps(m), 0)",
    "xp.nanmean(gaps(a))",
    "xp.nanstd(gaps(a))",
    "xp.average(m, 0, m[:, 0] ** 2 + 9)",
]
ORDERED = [
    "xp.cumulative_max(a)",
    "xp.cumulative_min(m, 0)",
    "xp.cumulative_max(m, 1)",
    "xp.partition(a, 2)[2]",
    "a[xp.argpartition(a, -2)[-2]]",
    "xp.partition(m, (0, 2), 0)[:3:2]",
    "xp.lexsort([m, m > 0])",
    "xp.digitize(m, xp.sort(v))",
    "xp.digitize(a, xp.sort(v)[::-1], right=True)",
    "xp.nanmedian(gaps(a))",
    "xp.nanmedian(gaps(m), 1, keepdims=True)",
    "xp.nanquantile(gaps(m), xp.asarray([0, 0.3, 1], dtype=m.dtype), 0)",
    "xp.nanquantile(gaps(m), 0.4, 1, method='midpoint')",
    "xp.nanpercentile(gaps(a), 70, method='lower')",
    "xp.nanargmax(gaps(m), 1)",
    "xp.nanargmin(gaps(m), keepdims=True)",
    "xp.fmax(-a, gaps(a))",
    "xp.fmin(0.25, gaps(a))",
    "xp.heaviside(a, 0.5)",
    "xp.cbrt(a)",
    "xp.unwrap(a * 3)",
    "xp.unwrap(m * 3, 2.5, 0, period=4)",
    "xp.delete(a, a > 0)",
]
OF_LENGTHS = [
    *(f"xp.{name}(len(a))" for name in ("hanning", "hamming", "blackman", "bartlett")),
    "xp.tri(len(a), len(v), -1)",
    "xp.triu_indices(len(v), 1)[1]",
    "xp.tril_indices(len(v), -1, len(a))[0]",
    "xp.geomspace(-2, -500, len(a))",
]
FITS = [
    "xp.polyfit(a, a**3, 2)",
    "xp.polyfit(m[:, 0], m, 1, w=m[:, 1].real)",
    "xp.polyfit(a, a**3, 2, cov=True)[1]",
    "xp.polyfit(m[:, 0], m, 1, cov='unscaled')[1]",
    "xp.polyfit(a.real, a**3, 2, full=True)[3]",
    "xp.cov(m)",
    "xp.corrcoef(m)",
]


def function_of(code, xp):
    def gaps(x):
        """With NaN in about every third place, but never in a whole line."""
        places = xp.arange(x.shape[-1]) + (xp.arange(len(x))[:, None] if x.ndim == 2 else 0)
        return xp.where(places % 3 == 1, np.nan, x)

    return eval(f"lambda a, v, m: {code}", {"xp": xp, "gaps": gaps})


def operands(rng, size, dtype="float64"):
    def values(*shape):
        parts = rng.standard_normal((2, *shape))
        return (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)

    return values(size**2 + 1), values(size - 1), values(size, size + 1)
