"""An Asian call by Monte Carlo over 252 days. The caller gives the seed and the number of paths.

python examples/any_size/monte_carlo.py
java -cp "$(ndbridge-java --print-jar)" examples/any_size/MonteCarlo.java
"""

import math

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor

DAYS, RATE, SPOT, STRIKE, VOLATILITY = 252, 0.03, 100.0, 100.0, 0.2


def asian_call(seed: nd.NDArray, paths: nd.NDArray) -> tuple[nd.NDArray, nd.NDArray]:
    """The price, and its standard error."""
    random = nd.random.Generator(seed)
    drift, spread = (RATE - VOLATILITY**2 / 2) / DAYS, VOLATILITY / math.sqrt(DAYS)

    def day(state: tuple[nd.NDArray, nd.NDArray], _: None) -> tuple[tuple[nd.NDArray, ...], None]:
        spot, total = state
        spot = spot * nd.exp(random.normal(drift, spread, spot.shape))
        return (spot, total + spot), None

    spots = nd.full(paths, SPOT)
    (_, total), _ = nd.scan(day, (spots, nd.zeros_like(spots)), length=DAYS)
    payoffs = math.exp(-RATE) * nd.maximum(total / DAYS - STRIKE, 0)
    return payoffs.mean(), payoffs.std() / nd.sqrt(paths)


def main() -> None:
    inputs = [DataDesc("seed", (), "int64"), DataDesc("paths", (), "int64")]
    Predictor(asian_call, inputs=inputs, dtype="float64").save("monte_carlo.ndb")

    for seed, paths in [(1, 10), (2, 1000), (3, 50_000)]:
        price, error = asian_call(nd.asarray(seed), nd.asarray(paths))
        print(f"{paths} paths: price {price.item()} error {error.item()}")


if __name__ == "__main__":
    main()
