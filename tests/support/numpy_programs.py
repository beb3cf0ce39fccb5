"""Programs of plain NumPy and SciPy, which know nothing of ndbridge, and inputs of any size."""

import numpy as np
from scipy import special


def linear_regression(x, y):
    design = np.column_stack([np.ones_like(y), x])
    beta = np.linalg.lstsq(design, y, rcond=None)[0]
    residuals = y - design @ beta
    freedom = len(y) - design.shape[1]
    covariance = residuals @ residuals / freedom * np.linalg.inv(design.T @ design)
    t = beta / np.sqrt(np.diag(covariance))
    return beta, 2 * special.stdtr(freedom, -np.abs(t)), 1 - residuals.var() / y.var()


def logistic_regression(x, y):
    beta = np.zeros_like(x[0])
    for _ in range(8):
        p = special.expit(x @ beta)
        hessian = (x.T * (p * (1 - p))) @ x
        beta = beta + np.linalg.solve(hessian, x.T @ (y - p))
    p = special.expit(x @ beta)
    return beta, np.sum(special.xlogy(y, p) + special.xlogy(1 - y, 1 - p))


def principal_components(x):
    centred = x - np.mean(x, axis=0)
    _, s, vt = np.linalg.svd(centred, full_matrices=False)
    largest = np.argmax(np.abs(vt), axis=1)
    vt = vt * np.sign(np.take_along_axis(vt, largest[:, None], axis=1))
    return centred @ vt[:2].T, np.cumsum(s**2) / np.sum(s**2)


def gaussian_process(x, y, new):
    def kernel(a, b):
        return np.exp(-0.5 * np.sum((a[:, None] - b[None]) ** 2, axis=-1))

    k = kernel(x, x)
    k[np.diag_indices_from(k)] += 0.01
    lower = np.linalg.cholesky(k)
    alpha = np.linalg.solve(lower.T, np.linalg.solve(lower, y))
    across = kernel(x, new)
    v = np.linalg.solve(lower, across)
    evidence = -0.5 * y @ alpha - np.log(np.diag(lower)).sum() - len(y) / 2 * np.log(2 * np.pi)
    return across.T @ alpha, np.sqrt(1 - np.sum(v**2, axis=0)), evidence


def gaussian_copula(returns, draws):
    ranks = np.argsort(np.argsort(returns, axis=0), axis=0)
    scores = special.ndtri((ranks + 1) / (len(returns) + 1))
    factor = np.linalg.cholesky(np.corrcoef(scores, rowvar=False))
    uniform = special.ndtr(draws @ factor.T)
    rows = np.floor(uniform * len(returns)).astype(int)
    losses = -np.take_along_axis(np.sort(returns, axis=0), rows, axis=0).sum(axis=1)
    at_risk = np.quantile(losses, 0.9)
    return at_risk, losses[losses >= at_risk].mean()


def spectrogram(sound):
    padded = np.pad(sound, 100)
    frames = np.lib.stride_tricks.sliding_window_view(padded, 200)[::80]
    power = np.abs(np.fft.rfft(frames * np.hanning(200), n=256)) ** 2
    centroid = power @ np.fft.rfftfreq(256, 1 / 8000) / power.sum(axis=1)
    return 10 * np.log10(power + 1e-3), centroid


def heston_prices(parameters, strikes):
    """Calls on a spot of 100 for a year, by Carr and Madan's transform."""
    v0, kappa, theta, sigma, rho = parameters
    n, eta, alpha, rate = 4096, 0.25, 1.5, 0.03
    v = eta * np.arange(n)
    u = v - (alpha + 1) * 1j
    xi = kappa - rho * sigma * 1j * u
    d = np.sqrt(xi**2 + sigma**2 * (u**2 + 1j * u))
    g = (xi - d) / (xi + d)
    decay = np.exp(-d)
    phi = np.exp(
        1j * u * (np.log(100) + rate)
        + kappa * theta / sigma**2 * (xi - d - 2 * np.log((1 - g * decay) / (1 - g)))
        + v0 / sigma**2 * (xi - d) * (1 - decay) / (1 - g * decay)
    )
    psi = np.exp(-rate) * phi / (alpha**2 + alpha - v**2 + 1j * (2 * alpha + 1) * v)
    simpson = (3 + (-1) ** np.arange(1, n + 1)) / 3
    simpson[0] = 1 / 3
    k = -np.pi / eta + 2 * np.pi / (n * eta) * np.arange(n)
    calls = (
        np.exp(-alpha * k) / np.pi * np.fft.fft(np.exp(-1j * k[0] * v) * psi * eta * simpson).real
    )
    return np.interp(np.log(strikes), k, calls)


def minimum_variance(returns):
    values, vectors = np.linalg.eigh(np.cov(returns, rowvar=False))
    cleaned = vectors @ np.diag(np.maximum(values, np.median(values))) @ vectors.T
    weights = np.linalg.pinv(cleaned) @ np.ones_like(values)
    weights /= weights.sum()
    wealth = np.cumprod(1 + returns @ weights)
    return weights, np.max(1 - wealth / np.maximum.accumulate(wealth))


def markov_chain(counts):
    moves = counts / counts.sum(axis=1, keepdims=True)
    values, vectors = np.linalg.eig(moves.T)
    steady = np.real(vectors[:, np.argmax(np.real(values))])
    return steady / steady.sum(), np.linalg.matrix_power(moves, 12), np.sort(np.abs(values))


def conversion_test(wins, trials):
    """The chance that each variant beats the first."""
    a, b = wins + 1, trials - wins + 1
    p = np.linspace(1e-6, 1 - 1e-6, 1001)[:, None]
    density = np.exp((a - 1) * np.log(p) + (b - 1) * np.log1p(-p) - special.betaln(a, b))
    entropy = (
        special.betaln(a, b)
        - (a - 1) * special.digamma(a)
        - (b - 1) * special.digamma(b)
        + (a + b - 2) * special.digamma(a + b)
    )
    return np.trapezoid(density * special.betainc(a[0], b[0], p), p[:, 0], axis=0), entropy


def detrended(t, y):
    rest = y - np.polyval(np.polyfit(t, y, 2), t)
    smooth = np.convolve(rest, np.ones(5) / 5, mode="same")
    lags = np.correlate(rest, rest, mode="full")[len(y) - 1 :]
    return np.gradient(smooth, t), lags / lags[0]


# The shapes of each one's inputs, and how to make some from a generator and a size.
PROGRAMS = {
    linear_regression: (
        [(None, None), (None,)],
        lambda rng, n: (rng.normal(size=(9 * n, n)), rng.normal(size=9 * n)),
    ),
    logistic_regression: (
        [(None, None), (None,)],
        lambda rng, n: (rng.normal(size=(30 * n, n)), rng.integers(0, 2, 30 * n) * 1.0),
    ),
    principal_components: ([(None, None)], lambda rng, n: [rng.normal(size=(9 * n, n))]),
    gaussian_process: (
        [(None, 2), (None,), (None, 2)],
        lambda rng, n: (rng.normal(size=(n, 2)), rng.normal(size=n), rng.normal(size=(n + 4, 2))),
    ),
    gaussian_copula: (
        [(None, None), (None, None)],
        lambda rng, n: (rng.normal(size=(9 * n, n)), rng.normal(size=(20 * n, n))),
    ),
    spectrogram: ([(None,)], lambda rng, n: [rng.normal(size=100 * n)]),
    heston_prices: (
        [(5,), (None,)],
        lambda rng, n: (np.array([0.04, 1.5, 0.05, 0.5, -0.7]), rng.uniform(70, 130, n)),
    ),
    minimum_variance: ([(None, None)], lambda rng, n: [rng.normal(0, 0.01, (9 * n, n))]),
    markov_chain: ([(None, None)], lambda rng, n: [rng.integers(1, 50, (n, n)) * 1.0]),
    conversion_test: (
        [(None,), (None,)],
        lambda rng, n: (rng.integers(20, 40, n) * 1.0, rng.integers(200, 300, n) * 1.0),
    ),
    detrended: (
        [(None,), (None,)],
        lambda rng, n: (np.cumsum(rng.uniform(0.5, 1, 4 * n)), rng.normal(size=4 * n)),
    ),
}
