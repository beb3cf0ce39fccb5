"""The functions of examples/any_size, beside NumPy and SciPy."""

import runpy

import numpy as np
import pytest
from scipy import optimize, stats

import ndbridge as nd
from support import ROOT


def example(name):
    return runpy.run_path(ROOT / f"examples/any_size/{name}.py")


def test_portfolio(rng):
    spots, assets = rng.uniform(90, 110, 4), rng.integers(0, 4, 30)
    trades = rng.uniform([-50, 80, 0.1, 0.1], [100, 120, 2, 0.5], (30, 4))
    returns = rng.normal(0, 0.02, (300, 4))
    found = example("portfolio")["risk"](*map(nd.asarray, (spots, trades, assets, returns)))

    quantity, strike, years, volatility = trades.T
    spot = (spots * (1 + np.vstack([np.zeros(4), returns])))[:, assets]
    d1 = (np.log(spot / strike) + (0.03 + volatility**2 / 2) * years) / (volatility * years**0.5)
    exercised = stats.norm.cdf(d1 - volatility * years**0.5)
    values = (spot * stats.norm.cdf(d1) - strike * np.exp(-0.03 * years) * exercised) @ quantity
    losses = values[0] - values[1:]
    expected = {
        "value": values[0],
        "value_at_risk": np.quantile(losses, 0.99),
        "shortfall": np.sort(losses)[-3:].mean(),
        "deltas": np.bincount(assets, quantity * stats.norm.cdf(d1[0])),
        "vegas": quantity * spot[0] * stats.norm.pdf(d1[0]) * years**0.5,
    }
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, rtol=1e-10)


def test_monte_carlo():
    price, error = example("monte_carlo")["asian_call"](nd.asarray(7), nd.asarray(200))
    random = nd.random.Generator(7)
    steps = [np.asarray(random.normal(0.01 / 252, 0.2 / 252**0.5, 200)) for _ in range(252)]
    payoffs = np.exp(-0.03) * np.maximum(100 * np.exp(np.cumsum(steps, 0)).mean(0) - 100, 0)
    expected = payoffs.mean(), payoffs.std() / 200**0.5
    assert (price.item(), error.item()) == pytest.approx(expected, rel=1e-11)


def test_implied_volatility():
    prices, strikes = [0.11, 0.15, 0.2], [0.9, 1.0, 1.2]
    found = example("implied_volatility")["with_slopes"](nd.asarray(prices), nd.asarray(strikes))

    def d1(volatility, strike):
        return volatility / 2 - np.log(strike) / volatility

    def miss(volatility, strike, price):
        d = d1(volatility, strike)
        return stats.norm.cdf(d) - strike * stats.norm.cdf(d - volatility) - price

    pairs = zip(strikes, prices, strict=True)
    roots = np.array([optimize.brentq(miss, 0.01, 3, pair, xtol=1e-14) for pair in pairs])
    np.testing.assert_allclose(found, [roots, 1 / stats.norm.pdf(d1(roots, strikes))], rtol=1e-9)


def test_kalman(rng):
    """The readings are jointly normal, so the filter's answers have a closed form."""
    readings, transition = rng.normal(0.1, 1, 12).cumsum(), np.array([[1, 1], [0, 1]])
    readings[4] = np.nan
    means, likelihood = example("kalman")["filtered"](nd.asarray(readings))

    # Each state as a linear function of the first, and of each step's noise.
    loading, levels = np.eye(2, 26), []
    for at in range(12):
        loading = transition @ loading + np.eye(2, 26, 2 + 2 * at)
        levels.append(loading[0])
    variances, seen = np.array([100, 100, *[0.5, 0.01] * 12]), ~np.isnan(readings)
    levels = np.array(levels)[seen]
    joint = levels * variances @ levels.T + 2 * np.eye(11)
    last = loading * variances @ levels.T @ np.linalg.solve(joint, readings[seen])
    np.testing.assert_allclose(means[-1], last, rtol=1e-9)
    assert likelihood.item() == pytest.approx(
        stats.multivariate_normal(cov=joint).logpdf(readings[seen]), rel=1e-10
    )
