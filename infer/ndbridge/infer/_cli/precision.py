"""`ndbridge precision`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

import ndbridge as nd
from ndbridge._compile.interface import Traced
from ndbridge._io.images import read_with_alpha
from ndbridge.infer._cli import options, terminal
from ndbridge.infer._cli.digits import FLOAT32_DIGITS, Comparison, Layer, digits_kept
from ndbridge.infer._importers.opening import open_model
from ndbridge.infer._model.inputs import converted, converted_for, in_order
from ndbridge.infer._model.model import Model
from ndbridge.infer._model.network import FLOAT32, FLOAT64, Network, widest_float
from ndbridge.infer._model.running import Runner
from ndbridge.infer._model.saved import SavedModel
from ndbridge.infer._model.tracing import output_names, trace_network
from ndbridge.typing import DType

_NOISE_SIZE = (480, 640)
# Without --all, these are shown, and any op that loses this many digits at once or takes the least
# so far this much lower.
_MAIN_OPS = ("conv", "matmul")
_NOTABLE_LOSS, _NOTABLE_LOW = 1.0, 0.25
# Outputs that keep fewer digits than this are called poor.
_ENOUGH_DIGITS = 4


def _noise(descs: Sequence[nd.DataDesc]) -> list[nd.NDArray]:
    """Integers are 1, which suits both ids and masks."""
    options.check_fixed(descs)
    shapes = [tuple(1 if length is None else length for length in each.shape) for each in descs]
    rng = nd.random.Generator(0)
    return [
        rng.normal(size=shape) if desc.dtype.kind == "f" else nd.ones(shape, dtype=desc.dtype)
        for desc, shape in zip(descs, shapes, strict=True)
    ]


def _inputs(
    model: Model, shape: str | None, dtype: DType, image: Path | None, file: Path | None
) -> list[nd.NDArray]:
    descs = model.declared_inputs
    if file is not None:
        stored = nd.load(file)
        given = stored if isinstance(stored, list) else [stored]
        arrays = in_order([desc.name for desc in descs], given, {})
    elif image is not None:
        if len(descs) > 1:
            raise ValueError("--image is for a model with one input; give them all with --input")
        arrays = [model.prepare(read_with_alpha(image), dtype)[None]]
    elif model.preprocess and len(descs) == 1 and shape is None:
        pixels = nd.random.Generator(0).integers(0, 256, (*_NOISE_SIZE, 3)).astype(nd.uint8)
        arrays = [model.prepare(pixels, dtype)[None]]
    else:
        arrays = _noise(options.shaped_inputs(model, shape))
    return [converted(array, desc, FLOAT64) for array, desc in zip(arrays, descs, strict=True)]


def _notable(layers: Sequence[Layer]) -> list[Layer]:
    shown, least = [], FLOAT32_DIGITS
    for layer in layers:
        loses = layer.lost >= _NOTABLE_LOSS or layer.digits <= least - _NOTABLE_LOW
        if loses or layer.op in _MAIN_OPS:
            shown.append(layer)
            least = min(least, layer.digits)
    return shown


def _show_layers(layers: Sequence[Layer]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in ("layer", "op", "shape", "lost", "kept", ""):
        table.add_column(heading, justify="left" if heading in ("op", "shape") else "right")
    for number, op, shape, digits, lost in layers:
        loss = f"{lost:.1f}" if lost >= 0.05 else ""
        kept = f"{digits:.1f}", terminal.bar(digits / FLOAT32_DIGITS)
        style = "bold red" if lost >= _NOTABLE_LOSS else None
        table.add_row(str(number), op, options.shape_text(shape), loss, *kept, style=style)
    terminal.output.print(table)


def _show(layers: Sequence[Layer], outputs: dict[str, float], every: bool, noise: bool) -> None:
    shown = layers if every else _notable(layers)
    terminal.show_line(
        f"Digits that float32 keeps, of {FLOAT32_DIGITS:.1f}, against float64", "bold"
    )
    if shown:
        _show_layers(shown)
    if len(shown) < len(layers):
        terminal.show_line(
            f"{len(layers) - len(shown)} layers that change little are left out; see --all."
        )
    for name, digits in outputs.items():
        terminal.show_line(f"Output {name!r} keeps {digits:.1f} digits.")
    least = min(outputs.values())
    if least < _ENOUGH_DIGITS:
        terminal.show_line("float32 loses much here: use --dtype float64.", "bold red")
    else:
        terminal.show_line(f"Use float64 if you need more than {int(least)} digits.")
    if noise:
        terminal.show_line("The input was made up; --image or --input gives your own.")


def _measure_file(
    model: Model, dtype: DType, inputs: list[nd.NDArray]
) -> tuple[list[Layer], dict[str, float]]:
    """A dtype that the file lacks is made from the other's constants."""
    graph = model.graph(dtype, [x.shape for x in inputs])
    comparison = Comparison(graph, dtype, inputs)
    narrow, wide = zip(*comparison.outputs(), strict=True)
    if FLOAT32 in model.dtypes():
        narrow = tuple(model.loaded(FLOAT32).run(inputs))
    names = [desc.name for desc in model.loaded().outputs]
    return comparison.layers, dict(zip(names, map(digits_kept, narrow, wide), strict=True))


def _follows_values(source: Network, inputs: list[nd.NDArray]) -> bool:
    """Whether an input, such as the `k` of a `TopK`, decides a shape."""
    shapes = [array.shape for array in inputs]
    try:
        return trace_network(source, FLOAT64, shapes).graph.is_script()
    except (ValueError, IndexError):
        return True


def _trace(source: Network, inputs: list[nd.NDArray]) -> tuple[Traced, DType]:
    """In float64, unless only a trace in float32 shows which part of a file keeps its doubles."""
    shapes = [array.shape for array in inputs]
    known = {}
    if source.graph_file.paths and _follows_values(source, inputs):
        known = {at: array for at, array in enumerate(inputs) if at and array.ndim <= 1}
    if source.graph_file.paths and source.dtype == FLOAT64:
        narrow = trace_network(source, FLOAT32, shapes, known=known)
        if any(node.dtype == FLOAT64 for node in narrow.graph.nodes()):
            return narrow, FLOAT32
    return trace_network(source, FLOAT64, shapes, known=known), FLOAT64


def _measure_network(
    source: Network, inputs: list[nd.NDArray]
) -> tuple[list[Layer], dict[str, float]]:
    """The outputs are those of the real programs, each of which folds constants in its dtype."""
    traced, traced_in = _trace(source, inputs)
    names = output_names(traced)
    narrow, wide = (
        Runner(source).run(dtype, converted_for(source, inputs, dtype))
        for dtype in (FLOAT32, FLOAT64)
    )
    outputs = dict(zip(names, map(digits_kept, narrow, wide), strict=True))
    return Comparison(traced.graph, traced_in, inputs).layers, outputs


def precision(
    loading: options.Loading,
    model: options.ModelArgument,
    image: Annotated[Path | None, typer.Option(metavar="FILE", help="An image to run.")] = None,
    arrays: Annotated[
        Path | None,
        typer.Option(
            "--input", metavar="FILE", help="A .npy batch to run, or a .npz of them by name."
        ),
    ] = None,
    shape: options.ShapeOption = None,
    every: Annotated[bool, typer.Option("--all", help="Show every layer.")] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Run a model in both dtypes, and show the layers where float32 loses digits."""
    if image and arrays:
        raise ValueError("give either --image or --input")
    opened = open_model(model, **loading)
    dtype = widest_float(opened.dtypes())
    if isinstance(opened, SavedModel):
        inputs = _inputs(opened, shape, dtype, image, arrays)
        layers, outputs = _measure_file(opened, dtype, inputs)
    else:
        shaped = options.with_shape(opened, shape)
        inputs = _inputs(shaped, shape, dtype, image, arrays)
        layers, outputs = _measure_network(shaped.network, inputs)
    if as_json:
        terminal.show_json({"layers": [each._asdict() for each in layers], "outputs": outputs})
    else:
        _show(layers, outputs, every, noise=not (image or arrays))
