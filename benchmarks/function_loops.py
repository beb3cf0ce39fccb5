"""The functions of functions.py as one would write them for Numba: loops, with no temporaries.

Each constant is cast to the arrays' dtype, or else Numba would compute in float64.
"""

import math
from typing import Any

import numpy as np
from numba import prange

COEFFICIENTS = tuple(1 / math.factorial(power) for power in range(20, -1, -1))


def call_price(spot: Any, strike: Any, years: Any, volatility: Any) -> Any:
    f, out = spot.dtype.type, np.empty_like(spot)
    for i in prange(len(spot)):
        spread = volatility[i] * math.sqrt(years[i])
        d = (math.log(spot[i] / strike[i]) + f(0.03) * years[i]) / spread + f(0.5) * spread
        first = f(0.5) + f(0.5) * math.erf(d * f(0.5**0.5))
        second = f(0.5) + f(0.5) * math.erf((d - spread) * f(0.5**0.5))
        out[i] = spot[i] * first - strike[i] * math.exp(f(-0.03) * years[i]) * second
    return out


def greeks(spot: Any, strike: Any, years: Any, volatility: Any) -> Any:
    """In closed form."""
    f = spot.dtype.type
    delta, theta, vega = np.empty_like(spot), np.empty_like(spot), np.empty_like(spot)
    for i in prange(len(spot)):
        root = math.sqrt(years[i])
        spread = volatility[i] * root
        d = (math.log(spot[i] / strike[i]) + f(0.03) * years[i]) / spread + f(0.5) * spread
        density = spot[i] * math.exp(f(-0.5) * d * d) * f((2 * math.pi) ** -0.5)
        second = f(0.5) + f(0.5) * math.erf((d - spread) * f(0.5**0.5))
        carry = f(0.03) * strike[i] * math.exp(f(-0.03) * years[i]) * second
        delta[i] = f(0.5) + f(0.5) * math.erf(d * f(0.5**0.5))
        theta[i] = density * volatility[i] / (f(2) * root) + carry
        vega[i] = density * root
    return delta, theta, vega


def bond_prices(flows: Any, times: Any, yields: Any) -> Any:
    f, out = flows.dtype.type, np.empty_like(yields)
    for i in prange(len(yields)):
        total = f(0)
        for j in range(len(times)):
            total += flows[i, j] * math.exp(-yields[i] * times[j])
        out[i] = total
    return out


def rosenbrock_slope(x: Any) -> Any:
    """In closed form."""
    f, out = x.dtype.type, np.empty_like(x)
    for i in prange(len(x) - 2):
        before, own, after = x[i], x[i + 1], x[i + 2]
        out[i + 1] = (
            f(200) * (own - before * before)
            - f(400) * own * (after - own * own)
            - f(2) * (f(1) - own)
        )
    out[0] = -400 * x[0] * (x[1] - x[0] ** 2) - 2 * (1 - x[0])
    out[-1] = 200 * (x[-1] - x[-2] ** 2)
    return out


def curve_slopes(p: Any, t: Any, y: Any) -> Any:
    """In closed form."""
    a, b, c = p[0], p[1], p[2]
    by_a = by_b = by_c = 0.0
    for i in prange(len(t)):
        decay = math.exp(-b * t[i])
        error = a * decay + c - y[i]
        by_a += error * decay
        by_b -= error * a * decay * t[i]
        by_c += error
    return (np.array([by_a, by_b, by_c]) * 2 / len(t)).astype(t.dtype)


def adam(weights: Any, slopes: Any, mean: Any, square: Any) -> Any:
    f = weights.dtype.type
    moved, means, squares = np.empty_like(mean), np.empty_like(mean), np.empty_like(mean)
    for i in prange(len(weights)):
        m = f(0.9) * mean[i] + f(0.1) * slopes[i]
        v = f(0.999) * square[i] + f(0.001) * slopes[i] * slopes[i]
        moved[i] = weights[i] - f(0.001) * m / (math.sqrt(v) + f(1e-8))
        means[i] = m
        squares[i] = v
    return moved, means, squares


def accelerations(places: Any, masses: Any) -> Any:
    f, out = places.dtype.type, np.empty_like(places)
    for i in prange(len(places)):
        ax = ay = az = f(0)
        for j in range(len(places)):
            x = places[j, 0] - places[i, 0]
            y = places[j, 1] - places[i, 1]
            z = places[j, 2] - places[i, 2]
            square = x * x + y * y + z * z + f(0.01)
            pull = masses[j] / (square * math.sqrt(square))
            ax += x * pull
            ay += y * pull
            az += z * pull
        out[i, 0], out[i, 1], out[i, 2] = ax, ay, az
    return out


def nearest(points: Any, centres: Any) -> Any:
    f, out = points.dtype.type, np.empty(len(points), np.int64)
    for i in prange(len(points)):
        best, least = 0, f(1e30)
        for j in range(len(centres)):
            total = f(0)
            for k in range(points.shape[1]):
                offset = points[i, k] - centres[j, k]
                total += offset * offset
            if total < least:
                best, least = j, total
        out[i] = best
    return out


def density(places: Any, samples: Any) -> Any:
    f, out = places.dtype.type, np.empty_like(places)
    for i in prange(len(places)):
        total = f(0)
        for j in range(len(samples)):
            z = (places[i] - samples[j]) / f(0.3)
            total += math.exp(f(-0.5) * z * z)
        out[i] = total / len(samples)
    return out


def haversine(latitudes: Any, longitudes: Any) -> Any:
    f, out = latitudes.dtype.type, np.empty_like(latitudes)
    for i in prange(len(out)):
        north = math.sin((latitudes[i] - f(0.7)) / f(2))
        east = math.sin((longitudes[i] - f(0.2)) / f(2))
        inner = north * north + f(math.cos(0.7)) * math.cos(latitudes[i]) * east * east
        out[i] = f(12742) * math.asin(math.sqrt(inner))
    return out


def heat(u: Any) -> Any:
    f, out = u.dtype.type, np.empty((u.shape[0] - 2, u.shape[1] - 2), u.dtype)
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            around = u[i, j + 1] + u[i + 2, j + 1] + u[i + 1, j] + u[i + 1, j + 2]
            out[i, j] = u[i + 1, j + 1] + f(0.1) * (around - f(4) * u[i + 1, j + 1])
    return out


def edges(u: Any) -> Any:
    f, out = u.dtype.type, np.empty((u.shape[0] - 2, u.shape[1] - 2), u.dtype)
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            falling, rising = u[i + 2, j + 2] - u[i, j], u[i, j + 2] - u[i + 2, j]
            across = falling + rising + f(2) * (u[i + 1, j + 2] - u[i + 1, j])
            down = falling - rising + f(2) * (u[i + 2, j + 1] - u[i, j + 1])
            out[i, j] = math.sqrt(across * across + down * down)
    return out


def rmse(found: Any, wanted: Any) -> Any:
    total = 0.0
    for i in prange(len(found)):
        error = found[i] - wanted[i]
        total += error * error
    return np.array(math.sqrt(total / len(found)), found.dtype)


def huber(found: Any, wanted: Any) -> Any:
    f, total = found.dtype.type, 0.0
    for i in prange(len(found)):
        error = abs(found[i] - wanted[i])
        total += f(0.5) * error * error if error < f(1) else error - f(0.5)
    return np.array(total / len(found), found.dtype)


def logistic_loss(logits: Any, labels: Any) -> Any:
    f, total = logits.dtype.type, 0.0
    for i in prange(len(logits)):
        x = logits[i]
        total += max(x, f(0)) - x * labels[i] + math.log1p(math.exp(-abs(x)))
    return np.array(total / len(logits), logits.dtype)


def log_sum_exp(x: Any) -> Any:
    f, out = x.dtype.type, np.empty(len(x), x.dtype)
    for i in prange(len(x)):
        largest, total = x[i, 0], f(0)
        for j in range(x.shape[1]):
            largest = max(largest, x[i, j])
        for j in range(x.shape[1]):
            total += math.exp(x[i, j] - largest)
        out[i] = largest + math.log(total)
    return out


def polynomial(x: Any) -> Any:
    f, out = x.dtype.type, np.empty_like(x)
    for i in prange(len(x)):
        total = f(COEFFICIENTS[0])
        for k in range(1, len(COEFFICIENTS)):
            total = total * x[i] + f(COEFFICIENTS[k])
        out[i] = total
    return out


def standardised(x: Any) -> Any:
    f, out, length = x.dtype.type, np.empty_like(x), x.shape[1]
    for i in prange(len(x)):
        mean = variance = f(0)
        for j in range(length):
            mean += x[i, j]
        mean /= f(length)
        for j in range(length):
            variance += (x[i, j] - mean) * (x[i, j] - mean)
        deviation = math.sqrt(variance / f(length) + f(1e-5))
        for j in range(length):
            out[i, j] = (x[i, j] - mean) / deviation
    return out


def directions(x: Any) -> Any:
    out = np.empty_like(x)
    for i in prange(len(x)):
        length = math.sqrt(x[i, 0] * x[i, 0] + x[i, 1] * x[i, 1] + x[i, 2] * x[i, 2])
        out[i, 0], out[i, 1], out[i, 2] = x[i, 0] / length, x[i, 1] / length, x[i, 2] / length
    return out


def cosines(a: Any, b: Any) -> Any:
    f, out = a.dtype.type, np.empty(len(a), a.dtype)
    for i in prange(len(a)):
        both = first = second = f(0)
        for j in range(a.shape[1]):
            both += a[i, j] * b[i, j]
            first += a[i, j] * a[i, j]
            second += b[i, j] * b[i, j]
        out[i] = both / math.sqrt(first * second)
    return out
