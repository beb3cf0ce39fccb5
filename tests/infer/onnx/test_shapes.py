"""Batches, free lengths, and shapes that depend on values."""

import zipfile
from contextlib import nullcontext

import numpy as np
import pytest
from onnx import TensorProto

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor
from support import assert_same
from support.onnx_graphs import assert_near, graph, node, runtime_outputs


@pytest.fixture
def fixed_at_one(write, normal):
    """Its reshape and its mean would both go wrong on a longer batch."""
    nodes = [node("Reshape", "x row", "t"), node("ReduceMean", "t", "m"), node("Sub", "t m")]
    return write(nodes, {"x": normal(1, 2, 3)}, "y", {"row": [1, 6]})


@pytest.mark.parametrize("count", [0, 1, 11])
def test_a_file_fixed_at_batch_one_takes_any_batch(fixed_at_one, normal, tmp_path, count):
    x = normal(count, 2, 3)
    predictor = Predictor(fixed_at_one)
    assert (predictor.inputs[0].shape, predictor.outputs[0].shape) == ((None, 2, 3), (None, 6))
    rows = x.reshape(count, 6)
    assert_near(predictor(x), [rows - rows.sum(1, keepdims=True) / 6])
    predictor.save(tmp_path / "saved.ndb")
    fixed = Predictor(fixed_at_one, inputs=[DataDesc("x", x.shape)])
    for other in Predictor(tmp_path / "saved.ndb"), nd.compile(predictor.predict), fixed:
        assert_same(other(x)[0], predictor(x)[0])


def test_a_batch_stays_fixed_if_an_output_lacks_it(write, normal):
    predictor = Predictor(write([node("Transpose", "x")], {"x": normal(1, 3)}))
    with pytest.raises(ValueError, match=r"shape \(1, 3\); got \(2, 3\)"):
        predictor(normal(2, 3))


def test_lengths_that_the_file_fixes_cannot_be_changed(fixed_at_one):
    with pytest.raises(ValueError, match=r"of shape \(None, 2, 3\), not \(None, 3, 2\)"):
        Predictor(fixed_at_one, inputs=[DataDesc("x", (None, 3, 2))])


def test_an_input_of_unknown_rank_must_be_described(write):
    path = write([node("Neg", "x")], {"x": "float32"})
    with pytest.raises(ValueError, match="how many axes 'x' has; describe"):
        Predictor(path)
    assert Predictor(path, inputs=[DataDesc("x", (None,))])([1.0])[0].tolist() == [-1]


@pytest.fixture
def embedding(write, normal):
    nodes = [
        node("Gather", "table ids", "vectors"),
        node("Cast", "mask", "real", to=TensorProto.FLOAT),
        node("Einsum", "vectors real", equation="bsd, bs -> bd"),
    ]
    inputs = dict.fromkeys(["ids", "mask"], ("int64", ["batch", "length"]))
    return write(nodes, inputs, "y", {"table": normal(500, 8)})


def test_saving_for_several_lengths_shares_the_weights(embedding, rng, tmp_path):
    predictor, file = Predictor(embedding), tmp_path / "saved.ndb"
    predictor.save(file, shapes=[(None, 4), (None, 9), {"ids": (None, 6), "mask": (None, 6)}])
    assert sum(name.endswith(".npy") for name in zipfile.ZipFile(file).namelist()) == 1
    for length in 4, 6, 9:
        inputs = {"ids": rng.integers(0, 500, (3, length)), "mask": rng.integers(0, 2, (3, length))}
        assert_near(predictor(inputs), runtime_outputs(embedding, inputs))
        assert_same(Predictor(file)(inputs)[0], predictor(inputs)[0])
    with pytest.raises(ValueError, match=r"\(any, 9\); got"):
        Predictor(file)(*[np.zeros((1, 5), int)] * 2)


def test_lengths_of_one_name_must_agree(embedding, tmp_path):
    """A mask of one column would broadcast."""
    ids, predictor = np.zeros((2, 5), int), Predictor(embedding)
    for each in predictor, nd.compile(predictor.predict), saved_again(predictor, tmp_path):
        with pytest.raises(
            ValueError, match="'length' is 5 on axis 1 of 'ids', but 1 on axis 1 of"
        ):
            each(ids, ids[:, :1])
        with pytest.raises(ValueError, match="'batch' is 2 on axis 0 of 'ids', but 1 on axis 0 of"):
            each(ids, ids[:1])
    described = Predictor(embedding, inputs=predictor.inputs)
    for each in described, saved_again(described, tmp_path):
        assert each(ids, ids[:, :1])[0].shape == (2, 8)


@pytest.mark.parametrize("name", ["?", "None", "-1", "a,b = 1%"])
def test_a_placeholder_is_no_name(write, tmp_path, name):
    path = write([node("Concat", "a b", axis=0)], dict.fromkeys("ab", ("float32", [name])))
    for each in Predictor(path), saved_again(Predictor(path), tmp_path):
        with pytest.raises(ValueError, match=name) if "," in name else nullcontext():
            assert each(np.ones(2, "f4"), np.ones(3, "f4"))[0].shape == (5,)


def test_lengths_that_must_be_multiples_stay_free(write, normal, tmp_path):
    nodes = [node("Reshape", "x shape", "t"), node("ReduceMax", "t", axes=[2], keepdims=0)]
    path = write(nodes, {"x": ("float32", [2, "n"])}, "y", {"shape": [2, -1, 512]})
    loaded = saved_again(Predictor(path), tmp_path)
    assert loaded.outputs[0].shape == (2, None)
    for x in normal(2, 512), normal(2, 1536):
        assert_near(loaded(x), runtime_outputs(path, {"x": x}))


def test_lengths_that_cannot_be_guessed_are_learnt_from_a_run(write, normal, tmp_path):
    path = write([node("Reshape", "x shape")], {"x": ("float32", ["n"])}, "y", {"shape": [-1, 77]})
    predictor = Predictor(path)
    with pytest.raises(ValueError, match="run it once before saving"):
        saved_again(predictor, tmp_path)
    predictor(normal(77))
    assert saved_again(predictor, tmp_path)(normal(231))[0].shape == (3, 77)


def test_inner_values_need_only_their_part_of_the_graph(embedding):
    predictor = Predictor(embedding, outputs="real")
    assert [desc.name for desc in predictor.inputs] == ["mask"]
    assert predictor.outputs == [DataDesc("real", (None, None))]
    assert_same(predictor([[1, 0]])[0], np.float32([[1, 0]]))
    assert [desc.name for desc in Predictor(embedding, outputs=["y", "vectors"]).outputs] == [
        "y",
        "vectors",
    ]
    with pytest.raises(ValueError, match=r"no value named 'vector'.*\['vectors'\]"):
        Predictor(embedding, outputs="vector")


def saved_again(predictor, tmp_path, **options):
    predictor.save(tmp_path / "saved.ndb", **options)
    return Predictor(tmp_path / "saved.ndb")


def test_an_input_sets_a_shape(write, normal, tmp_path):
    x = normal(2, 6)
    predictor = Predictor(write([node("Reshape", "x shape")], {"x": x, "shape": ("int64", [2])}))
    for each in predictor, nd.compile(predictor.predict), saved_again(predictor, tmp_path):
        for shape, meant in ((3, 4), (3, 4)), ((4, -1), (4, 3)), ((0, 6), (2, 6)):
            assert_same(each(x, np.array(shape))[0], x.reshape(meant))
    with pytest.raises(ValueError, match="Reshape node"):
        predictor(x, [5, 5])


def test_an_input_sets_how_many_are_kept(write, normal, tmp_path):
    x = normal(2, 6)
    path = write([node("TopK", "x k", "y at")], {"x": x, "k": ("int64", [1])}, "y at")
    for each in Predictor(path), saved_again(Predictor(path), tmp_path):
        for k in np.array([[1], [6], [3]]):
            assert_near(each(x, k), runtime_outputs(path, {"x": x, "k": k}))


def test_an_input_sets_where_to_split(write, normal, tmp_path):
    inputs = {"x": ("float32", ["n"]), "sizes": ("int64", [2])}
    path = write([node("Split", "x sizes", "y z")], inputs, "y z")
    loaded = saved_again(Predictor(path), tmp_path)
    for sizes in np.array([[2, 4], [0, 1], [9, 2]]):
        given = {"x": normal(sizes.sum()), "sizes": sizes}
        assert_near(loaded(given), runtime_outputs(path, given))
    with pytest.raises(ValueError, match="cannot take"):
        loaded(normal(5), [1, 1])


def test_an_input_sets_the_scales_of_single_samples(write, normal, tmp_path):
    inputs = {"x": normal(1, 8, 3, 4), "scales": np.float32([1, 1, 2, 1.5])}
    nodes = [node("Resize", "x _ scales", mode="linear")]
    path = write(nodes, inputs, {"y": ("float32", [1, 8, "h", "w"])})
    assert_near(saved_again(Predictor(path), tmp_path)(inputs), runtime_outputs(path, inputs))


def test_a_volume_is_saved_without_a_run_of_gigabytes(write, normal, tmp_path):
    path = write([node("Neg", "x")], {"x": ("float32", ["n", 64, "d", "h", "w", "t"])})
    x = normal(2, 64, 1, 2, 3, 4)
    assert_same(saved_again(Predictor(path), tmp_path)(x)[0], -x)


def test_an_input_that_sets_an_axis_runs_but_is_not_saved(write, normal, tmp_path):
    x = normal(2, 3, 4)
    nodes = [node("ReduceSum", "x axes", keepdims=0)]
    predictor = Predictor(write(nodes, {"x": x, "axes": ("int64", [1])}))
    for axis in 0, 2, 0, -2:
        assert_near(predictor(x, [axis]), [x.sum(axis)])
    with pytest.raises(ValueError, match="ReduceSum node 'y': its axes"):
        predictor.save(tmp_path / "saved.ndb")
    assert not (tmp_path / "saved.ndb").exists()


def branching(condition):
    inner = node(
        "If",
        "yes",
        "a",
        then_branch=graph([node("Neg", "t", "b")], {}, "b"),
        else_branch=graph([node("Abs", "t", "c")], {}, "c"),
    )
    return [
        node("Exp", "x", "t"),
        node("Constant", "", "number", value_int=1),
        node("Cast", "number", "yes", to=TensorProto.BOOL),
        *condition,
        node(
            "If",
            "chosen",
            then_branch=graph([inner], {}, "a"),
            else_branch=graph([node("Add", "x own", "d")], {}, "d", {"own": np.float32(5)}),
        ),
    ]


def test_a_branch_on_a_shape_is_chosen_while_tracing(write, normal, tmp_path):
    nodes = branching([node("Size", "x", "size"), node("Greater", "size four", "chosen")])
    path = write(nodes, {"x": ("float32", ["n"])}, "y", {"four": 4})
    Predictor(path).save(tmp_path / "saved.ndb", shapes=[(3,), (6,)])
    for x in normal(3), normal(6):
        assert_near(Predictor(tmp_path / "saved.ndb")(x), runtime_outputs(path, {"x": x}))


def test_a_branch_on_the_data(write, tmp_path):
    nodes = branching(
        [node("ReduceSum", "x", "sum", keepdims=0), node("Greater", "sum zero", "chosen")]
    )
    x = np.float32([[1, 2], [3, 4]])
    path = write(nodes, {"x": x}, "y", {"zero": np.float32(0)})
    predictor = Predictor(path)
    for each in x, -x:
        for model in predictor, saved_again(predictor, tmp_path):
            assert_near(model(each), runtime_outputs(path, {"x": each}))


def test_nonzero_is_saved_and_gives_new_arrays(write, tmp_path):
    x = np.float32([0, 3, 0, 4])
    predictor = Predictor(
        write([node("NonZero", "x"), node("Identity", "x", "z")], {"x": x}, "y z")
    )
    for each in predictor, saved_again(predictor, tmp_path):
        found, same = each(x)
        assert found.tolist() == [[1, 3]]
        assert not np.shares_memory(same, x)
        assert each(x * 0)[0].shape == (1, 0)


@pytest.fixture
def detector(write, rng):
    """With more nodes after the ones that gather the boxes that were kept."""
    low = rng.uniform(0, 4, (1, 30, 2))
    inputs = {
        "boxes": np.concatenate([low, low + 2], 2).astype("f4"),
        "scores": rng.random((1, 2, 30), "f4"),
    }
    weights = {
        "most": [20],
        "overlap": np.float32([0.2]),
        "least": np.float32([0.4]),
        "two": 2,
        "zero": 0,
    }
    nodes = [
        node("NonMaxSuppression", "boxes scores most overlap least", "kept"),
        node("Gather", "kept two", "positions", axis=1),
        node("Gather", "boxes zero", "first"),
        node("Gather", "first positions", "y"),
    ]
    return lambda more, outputs: (write(nodes + more, inputs, outputs, weights), inputs)


def test_suppression_is_saved_and_gives_the_boxes_that_it_keeps(detector, tmp_path):
    path, inputs = detector([], "kept y")
    for predictor in Predictor(path), saved_again(Predictor(path), tmp_path):
        assert [(desc.name, desc.shape[0]) for desc in predictor.outputs] == [
            ("kept", None),
            ("y", None),
        ]
        for share in np.float32([1, 0.5, 0]):
            given = inputs | {"scores": inputs["scores"] * share}
            assert_near(predictor(given), runtime_outputs(path, given))


@pytest.mark.parametrize("op", ["Shape", "ReduceMean", "Transpose"])
def test_anything_may_follow_suppression(detector, tmp_path, op):
    path, inputs = detector([node(op, "y", "z")], "z")
    for predictor in Predictor(path), saved_again(Predictor(path), tmp_path):
        assert_near(predictor(inputs), runtime_outputs(path, inputs))
