"""Implied volatilities of any number of calls by Newton's method, and their slopes in the price.

python examples/any_size/implied_volatility.py
java -cp "$(ndbridge-java --print-jar)" examples/any_size/ImpliedVolatility.java
"""

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor

State = tuple[nd.NDArray, nd.NDArray]
MOST_STEPS, TOLERANCE = 50, 1e-13


def call_price(volatility: nd.NDArray, strike: nd.NDArray) -> nd.NDArray:
    """Black's formula, for a forward of 1 and a year to expiry."""
    d1 = volatility / 2 - nd.log(strike) / volatility
    return (nd.erfc(-d1 / 2**0.5) - strike * nd.erfc((volatility - d1) / 2**0.5)) / 2


def implied(price: nd.NDArray, strike: nd.NDArray) -> nd.NDArray:
    vega = nd.grad(lambda volatility: call_price(volatility, strike).sum())

    def is_far(state: State) -> nd.NDArray:
        volatility, steps = state
        misses = abs(call_price(volatility, strike) - price) > TOLERANCE
        return misses.any() & (steps < MOST_STEPS)

    def improved(state: State) -> State:
        volatility, steps = state
        return volatility - (call_price(volatility, strike) - price) / vega(volatility), steps + 1

    # Newton's method converges from the price's point of inflection.
    start = nd.maximum(nd.sqrt(2 * abs(nd.log(strike))), 0.05)
    found: State = nd.while_loop(is_far, improved, (start, 0))
    return found[0]


def with_slopes(price: nd.NDArray, strike: nd.NDArray) -> State:
    return implied(price, strike), nd.grad(lambda x: implied(x, strike).sum())(price)


def main() -> None:
    inputs = [DataDesc(name, (None,), "float64") for name in ("price", "strike")]
    Predictor(with_slopes, inputs=inputs).save("implied_volatility.ndb")

    for count in (1, 20, 10_000):
        random = nd.random.Generator(count)
        strike = random.uniform(0.9, 1.2, count)
        volatility, slope = with_slopes(random.uniform(0.11, 0.2, count), strike)
        print(f"{count} calls: volatility {volatility.mean().item()} slope {slope.mean().item()}")


if __name__ == "__main__":
    main()
