"""What works out an index follows the checkpoint's dtype, as it does in MXNet."""

import numpy as np
import pytest

from ndbridge.infer import Predictor
from support import FLOATS, assert_same
from support.mxnet_checkpoints import write_graph

TABLE = np.arange(400.0).reshape(-1, 1)
SCALED = ("_mul_scalar", "place", ["data"], {"scalar": "0.7"})
LOOKUP = {"input_dim": "400", "output_dim": "1"}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("written", FLOATS)
@pytest.mark.parametrize(
    "ending",
    [
        [("take", "y", ["table", "place"], {})],
        [("Embedding", "y", ["place", "table"], LOOKUP)],
        [("floor", "whole", ["place"], {}), ("take", "y", ["table", "whole"], {})],
        [("Cast", "whole", ["place"], {"dtype": "int32"}), ("take", "y", ["table", "whole"], {})],
    ],
    ids=lambda layers: layers[0][0],
)
def test_a_scaled_position(tmp_path, ending, written, dtype):
    x = np.arange(500, dtype=written)[None]
    prefix = write_graph(tmp_path, SCALED, *ending, weights={"table": TABLE.astype(written)})
    expected = TABLE[(x * 0.7).astype("i8")].astype(dtype)
    assert_same(Predictor(prefix, dtype=dtype)(x)[0], expected)


def test_a_bucket_whose_edge_is_a_setting(tmp_path):
    layers = [
        ("_greater_equal_scalar", "side", ["data"], {"scalar": "0.7"}),
        ("take", "y", ["table", "side"], {}),
    ]
    prefix = write_graph(tmp_path, *layers, weights={"table": TABLE.astype("f4")})
    y = Predictor(prefix, dtype="float64")(np.float32([[0.6, 0.7]]))[0]
    assert y.tolist() == [[[0], [1]]]


@pytest.mark.parametrize("dtype", FLOATS)
def test_positions_from_a_range(tmp_path, dtype):
    layers = [
        ("_contrib_arange_like", "steps", ["data"], {"step": "0.7", "axis": "1"}),
        ("Cast", "y", ["steps"], {"dtype": "int64"}),
    ]
    (y,) = Predictor(write_graph(tmp_path, *layers), dtype=dtype)(np.zeros((1, 500)))
    assert_same(y, (np.arange(500, dtype="f4") * 0.7).astype("i8"))


def test_a_position_that_is_also_data_keeps_its_precision_there(tmp_path):
    layers = [
        SCALED,
        ("take", "row", ["table", "place"], {}),
        ("elemwise_add", "y", ["row", "place"], {}),
    ]
    prefix = write_graph(tmp_path, *layers, weights={"table": TABLE.ravel().astype("f4")})
    assert Predictor(prefix)([[90.0]])[0].item() == 63 + 90 * 0.7
