"""A Kalman filter for a level and its trend, over a series of any length. A NaN is a gap.

python examples/any_size/kalman.py
java -cp "$(ndbridge-java --print-jar)" examples/any_size/Kalman.java
"""

import math

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor

State = tuple[nd.NDArray, nd.NDArray]
TRANSITION = nd.asarray([[1.0, 1.0], [0.0, 1.0]])
STATE_NOISE = nd.asarray([[0.5, 0.0], [0.0, 0.01]])
READING_NOISE = 2.0


def step(state: State, reading: nd.NDArray) -> tuple[State, State]:
    mean = TRANSITION @ state[0]
    covariance = TRANSITION @ state[1] @ TRANSITION.T + STATE_NOISE

    def corrected() -> tuple[State, nd.NDArray]:
        surprise, variance = reading - mean[0], covariance[0, 0] + READING_NOISE
        gain = covariance[:, 0] / variance
        density = -(nd.log(2 * math.pi * variance) + surprise**2 / variance) / 2
        return (mean + gain * surprise, covariance - nd.outer(gain, covariance[0])), density

    state, density = nd.cond(nd.isnan(reading), lambda: ((mean, covariance), 0.0), corrected)
    return state, (state[0], density)


def filtered(readings: nd.NDArray) -> State:
    """The level and trend after each reading, and the series' log-likelihood."""
    _, (means, densities) = nd.scan(step, (nd.zeros(2), nd.eye(2) * 100), readings)
    return means, densities.sum()


def main() -> None:
    Predictor(filtered, inputs=[DataDesc("readings", (None,), "float64")]).save("kalman.ndb")

    for count in (1, 300, 100_000):
        random = nd.random.Generator(count)
        readings = nd.cumulative_sum(random.normal(0.1, 1, count))
        readings[5::7] = nd.nan
        means, likelihood = filtered(readings)
        print(f"{count} readings: level {means[-1, 0].item()} likelihood {likelihood.item()}")


if __name__ == "__main__":
    main()
