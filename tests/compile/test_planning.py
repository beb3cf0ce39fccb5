"""What a program is planned to do: how many kernels, in how much memory."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._compile.passes import foldable
from ndbridge._compile.program import Program
from ndbridge._compile.traced import Input, trace_function
from support import FLOATS, assert_close, assert_same, random_values
from support import network_references as reference

SQUARE = (64, 64)
SQUARE_BYTES = 64 * 64 * 8


def graph_of(function, *shapes, dtype="float64"):
    return trace_function(function, [Input(np.dtype(dtype), shape) for shape in shapes]).graph


def ops_of(graph):
    return [node.op for node in graph.nodes() if node.operands]


def plan_of(function, *shapes):
    return Program(graph_of(function, *shapes)).describe()


def test_an_elementwise_chain_is_one_kernel_with_no_scratch():
    plan = plan_of(lambda a, b: nd.exp(-a * a) * b + 2 * a - b / 3, SQUARE, SQUARE)
    assert (plan.inputs, plan.outputs, plan.kernels, plan.scratch_bytes) == (2, 1, 1, 0)


def test_a_product_takes_its_bias_residual_and_relu():
    weight, bias = nd.ones(SQUARE), nd.ones(64)
    assert plan_of(lambda x: nd.relu(x @ weight + bias + x), SQUARE).kernels == 1


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("channels", [5, 70])
def test_a_residual_block_writes_over_its_shortcut_unless_that_is_read(rng, dtype, channels):
    weight = nd.asarray(random_values(rng, (channels, channels, 3, 3), dtype))
    x = nd.asarray(random_values(rng, (2, channels, 11, 13), dtype))

    def layer(x):
        return nd.conv(x, weight, padding=1)

    def ends(x):
        shortcut = layer(x)
        return (layer(x * 2) + shortcut).sum(1)

    def is_read_later(x):
        shortcut = layer(x)
        return (layer(x * 2) + shortcut).sum(1) + shortcut.max(1)

    def is_convolved(x):
        shortcut = layer(x)
        return (layer(shortcut) + shortcut).sum(1)

    for function in ends, is_read_later, is_convolved:
        assert_same(nd.compile(function)(x), function(x))
    assert Program(graph_of(ends, x.shape, dtype=dtype)).describe().scratch_bytes < 2.5 * x.nbytes


@pytest.mark.parametrize("dtype", FLOATS)
def test_feature_maps_are_joined_in_place(rng, dtype):
    x = nd.asarray(random_values(rng, (2, 19, 13, 14), dtype))
    weights = nd.asarray(random_values(rng, (19, 95, 3, 3), dtype)) / 8

    def layer(x, dilation=1):
        return nd.conv(x, weights[:, : x.shape[1]], padding=dilation, dilation=dilation)

    def branches(x):
        return layer(nd.concat([layer(x), nd.relu(layer(x, 5))], axis=1))

    def dense(x):
        maps = [nd.max_pool(x, 1)]
        for _ in range(4):
            maps.append(layer(nd.relu(nd.concat(maps, axis=1) * 2)))
        return nd.concat(maps, axis=1)

    def tangled(x):
        a, b = layer(x), nd.conv(x, weights[:, :1], padding=1, groups=19)
        pair = nd.concat([a, b], axis=1)
        c = layer(pair) + a
        nested = nd.concat([c, pair, x, c], axis=1)
        again = nd.concat([b, a, layer(nested) + c], axis=1)
        return layer(nd.concat([b, x], axis=1)) + again[:, 5:24] + nested.sum(1, keepdims=True)

    for function in branches, dense, tangled:
        assert_same(nd.compile(function)(x), function(x))
    assert Program(graph_of(branches, x.shape, dtype=dtype)).describe().kernels == 4


def test_joined_feature_maps_keep_their_bits(rng):
    weight, x = (nd.asarray(rng.normal(size=shape)) for shape in [(4, 4, 1, 1), (2, 4, 3, 5)])

    def function(x):
        joined = nd.concat([x, nd.conv(x, weight)], axis=1)
        return joined, joined.sum(), nd.conv(joined[:, 2:6], weight), joined.reshape(2, -1)

    for one, wanted in zip(nd.compile(function)(x), function(x), strict=True):
        assert_same(one, wanted)


def test_a_composite_fuses_with_its_neighbours():
    assert plan_of(lambda x: nd.triu(nd.nan_to_num(x).round(2)) + 1, SQUARE).kernels == 1


def test_an_op_that_stands_for_several_fuses_and_lives_in_the_arena():
    assert ops_of(graph_of(nd.var, SQUARE)) == ["variance"]
    plan = plan_of(lambda x: x.var(1), SQUARE)
    assert plan.scratch_bytes >= SQUARE_BYTES
    assert plan_of(lambda x: nd.sqrt(x.var(1) + 1), SQUARE).kernels == plan.kernels


def test_views_cost_no_kernel():
    assert plan_of(lambda x: x[::2, None].reshape(32, 8, 8)[::-1] + 1, SQUARE).kernels == 1


def test_a_smaller_operand_is_computed_once_and_not_for_every_row():
    assert plan_of(lambda x, row: x + nd.exp(row), SQUARE, (64,)).kernels == 2


def test_constants_fold_duplicates_merge_and_dead_code_goes():
    weight = nd.ones(64)

    def function(x):
        nd.softmax(x)
        return nd.exp(x) * nd.exp(x) + nd.sqrt(weight * 2)

    assert ops_of(graph_of(function, SQUARE)) == ["exp", "multiply", "add"]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("groups", [1, 2, 8])
@pytest.mark.parametrize("biased", [False, True])
def test_only_an_importers_batch_norm_folds_into_a_convolution(rng, biased, groups, dtype):
    x = random_values(rng, (2, 8, 5, 5), dtype)
    weights = [random_values(rng, (8, 8 // groups, 3, 3), dtype)]
    weights += [random_values(rng, 8, dtype)] * biased
    statistics = rng.uniform(0.5, 2, (4, 8)).astype(dtype)
    window = {"stride": [1, 1], "padding": [(1, 1)] * 2, "dilation": [1, 1], "groups": groups}

    def block(x, mark=foldable):
        return nd.relu(mark(nd.batch_norm(nd.conv(x, *weights, **window), *statistics)) + x)

    assert_same(nd.compile(block)(x, nd.asarray), block(x))
    graph = graph_of(block, x.shape, dtype=dtype)
    assert ops_of(graph) == ["conv", "add", "maximum"]
    # The second kernel turns the channels-last result into a row-major output.
    assert Program(graph).describe().kernels == 2
    convolved = reference.conv(x.astype(np.longdouble), *weights, **window)
    expected = np.maximum(reference.batch_norm(convolved, *statistics) + x, 0).astype(dtype)
    assert_close(nd.compile(block)(x), expected, ulps=4, scale=expected.max())


def test_batch_norm_stays_when_it_cannot_fold(rng):
    x, weight = nd.asarray(rng.random((1, 2, 4))), rng.random((2, 2, 1))
    mean, variance = rng.random((2, 2))

    def read_twice(x, _mean):
        convolved = nd.conv(x, weight)
        return foldable(nd.batch_norm(convolved, mean, variance)) * convolved

    def run_time_mean(x, mean):
        return foldable(nd.batch_norm(nd.conv(x, weight), mean, variance))

    for function in (read_twice, run_time_mean):
        assert "normalize" in ops_of(graph_of(function, x.shape, (2,)))
        assert_same(nd.compile(function)(x, mean), function(x, mean))


def test_a_deep_network_reuses_its_memory():
    def deep(x):
        for _ in range(50):
            x = nd.softmax(x)
        return x

    plan = plan_of(deep, SQUARE)
    assert (plan.kernels, plan.scratch_bytes) == (50, 2 * SQUARE_BYTES)


@pytest.mark.parametrize("new_term_first", [False, True])
def test_a_running_total_does_not_hold_all_its_terms(new_term_first):
    def accumulate(x):
        total = x
        for step in range(200):
            term = nd.softmax(x * step)
            total = term + total if new_term_first else total + term
        return total

    assert plan_of(accumulate, SQUARE).scratch_bytes <= 10 * SQUARE_BYTES


def test_a_graph_far_deeper_than_the_stack():
    def count(x):
        for _ in range(3000):
            x = x + x[::-1] - x[::-1]
        return x

    assert nd.compile(count)(nd.arange(3)).tolist() == [0, 1, 2]
