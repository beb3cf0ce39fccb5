"""Every elementwise special function, with ranges in which it is smooth."""

import numpy as np

REAL, POSITIVE, CHANCE = (-4, 4), (0.3, 12), (0.1, 0.9)


def alike(names, *ranges):
    return dict.fromkeys(names.split(), ranges)


RANGES = {
    **alike("erf erfc ndtr log_ndtr expit log_expit i0 i1 i0e i1e", REAL),
    **alike("erfcx", (-1.5, 14)),
    **alike("erfinv erfcinv ndtri logit", CHANCE),
    **alike("gamma gammaln digamma psi entr", POSITIVE),
    **alike("beta betaln gammainc gammaincc chdtr chdtrc rel_entr", POSITIVE, POSITIVE),
    **alike("xlogy xlog1py", REAL, POSITIVE),
    **alike("stdtr", POSITIVE, REAL),
    **alike("betainc betaincc", POSITIVE, POSITIVE, CHANCE),
}


def smooth(rng, name, shape, dtype="float64"):
    return [rng.uniform(*each, shape).astype(dtype) for each in RANGES[name]]


def wild(rng, name, count, dtype):
    """Neighbours that take different branches: edges, any bit pattern, and pairs of like size."""
    limits = np.finfo(dtype)
    edges = [
        0,
        limits.smallest_subnormal,
        limits.tiny,
        0.5,
        1,
        2,
        8,
        23,
        limits.max,
        np.inf,
        np.nan,
    ]
    sizes = 10 ** rng.uniform(-3, 6, count)
    arrays = []
    for usual in smooth(rng, name, count, dtype):
        patterns = np.frombuffer(rng.bytes(usual.nbytes), dtype)
        patterns = np.where(np.isnan(patterns), 1, patterns)
        signed_edges = rng.choice(edges, count) * rng.choice([1, 1, -1], count)
        kinds = [usual, usual, -usual, patterns, abs(patterns), signed_edges]
        kinds += [rng.normal(sizes, np.sqrt(sizes)), rng.normal(0.5, 0.02, count)] * 2
        arrays.append(np.choose(rng.integers(len(kinds), size=count), kinds).astype(dtype))
    return arrays
