"""A book of options of any size: its value, its value at risk and its sensitivities.

python examples/any_size/portfolio.py
java -cp "$(ndbridge-java --print-jar)" examples/any_size/Portfolio.java
"""

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor

RATE = 0.03


def normal_cdf(x: nd.NDArray) -> nd.NDArray:
    return (1 + nd.erf(x / 2**0.5)) / 2


def book_value(spots: nd.NDArray, trades: nd.NDArray, assets: nd.NDArray) -> nd.NDArray:
    """Black-Scholes calls. A trade is a quantity, a strike, years to expiry and a volatility."""
    quantity, strike, years, volatility = trades.T
    spot, spread = spots[assets], volatility * nd.sqrt(years)
    d1 = (nd.log(spot / strike) + RATE * years) / spread + spread / 2
    price = spot * normal_cdf(d1) - strike * nd.exp(-RATE * years) * normal_cdf(d1 - spread)
    return (quantity * price).sum()


def risk(
    spots: nd.NDArray, trades: nd.NDArray, assets: nd.NDArray, returns: nd.NDArray
) -> dict[str, nd.NDArray]:
    """`returns` has a row for each scenario, and a column for each asset."""
    value, (deltas, slopes) = nd.value_and_grad(book_value, argnums=(0, 1))(spots, trades, assets)
    losses = value - nd.vmap(lambda moves: book_value(spots * (1 + moves), trades, assets))(returns)
    value_at_risk = nd.quantile(losses, 0.99)
    return {
        "value": value,
        "value_at_risk": value_at_risk,
        "shortfall": losses[losses >= value_at_risk].mean(),
        "deltas": deltas,
        "vegas": slopes[:, 3],
    }


def main() -> None:
    inputs = [
        DataDesc("spots", (None,), "float64"),
        DataDesc("trades", (None, 4), "float64"),
        DataDesc("assets", (None,), "int64"),
        DataDesc("returns", (None, None), "float64"),
    ]
    Predictor(risk, inputs=inputs).save("portfolio.ndb")

    for names, count, scenarios in [(1, 1, 100), (5, 40, 250), (30, 5000, 500)]:
        random = nd.random.Generator(count)
        low, high = nd.asarray([-50, 80, 0.1, 0.1]), nd.asarray([100, 120, 2, 0.5])
        found = risk(
            random.uniform(90, 110, names),
            random.uniform(low, high, (count, 4)),
            random.integers(0, names, count),
            random.normal(0, 0.02, (scenarios, names)),
        )
        print(f"{count} trades:", *(f"{key} {each.sum().item()}" for key, each in found.items()))


if __name__ == "__main__":
    main()
