"""What every layer shares: its weights, and how they are made, named and replaced.

A layer never switches mode. `initialize` and `apply` put what is special about one call in
context variables, so other threads go on seeing the plain model.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import ndbridge as nd
from ndbridge._core import DTypeLike, Operand, as_dtype, is_float, recording
from ndbridge._trace.guards.kinds import Unwatched
from ndbridge._trace.guards.recorder import unwatched, watch
from ndbridge.random import Generator
from ndbridge.train._arguments import Arrays, Purpose, by_name, check_names, stream
from ndbridge.train._initializers import Initializer

Weights: TypeAlias = dict[str, nd.NDArray]

# What a checkpoint holds besides the weights has names that start so.
RUN_PREFIX = "run/"


@dataclass(eq=False)
class Weight(Unwatched):
    """Where a layer keeps one array. It is public so that a pickle can name it."""

    value: nd.NDArray
    is_parameter: bool


@dataclass
class _Call:
    layers: dict[int, tuple[str, "Layer"]]  # the model's, by id, each with its names' prefix
    generator: Generator | None = None
    create: Callable[[tuple[int, ...], Initializer], nd.NDArray] | None = None


_call: ContextVar[_Call | None] = ContextVar("call", default=None)


@dataclass
class _Binding:
    values: dict[Weight, nd.NDArray]
    in_step: bool = False


_binding: ContextVar[_Binding | None] = ContextVar("binding", default=None)


@contextmanager
def standing_for(values: dict[Weight, nd.NDArray], *, in_step: bool = False) -> Iterator[_Binding]:
    """Whatever reads these weights gets these values."""
    outer = _binding.get() or _Binding({})
    binding = _Binding(outer.values | values, in_step or outer.in_step)
    token = _binding.set(binding)
    try:
        yield binding
    finally:
        _binding.reset(token)


@unwatched
def _value_of(weight: Weight, name: str) -> nd.NDArray:
    binding, program = _binding.get() or _Binding({}), recording.compiling()
    if weight in binding.values:
        return binding.values[weight]
    # Another trainer may change a frozen model at every step, so its weights are no constants.
    if binding.in_step and program is not None and program.can_fetch():
        return program.fetched(
            weight, weight.value.dtype, weight.value.shape, lambda _: weight.value
        )
    value: nd.NDArray = watch(name, getattr, weight, "value")
    return value._as_target()


def _within(call: _Call | None, layer: "Layer", *inputs: Any, **options: Any) -> Any:
    token = _call.set(call)
    try:
        return layer.forward(*inputs, **options)
    except Exception as error:
        if not hasattr(error, "__notes__"):  # a traceback does not tell one Conv from another
            error.add_note(f"in the layer {layer._title()}")
        raise
    finally:
        _call.reset(token)


@unwatched
def _layers_in(model: "Layer") -> dict[int, tuple[str, "Layer"]]:
    """A layer that is held twice has the first of its names."""
    found: dict[int, tuple[str, Layer]] = {}

    def visit(prefix: str, value: Any) -> None:
        parts: Iterable[tuple[Any, Any]] = ()
        if isinstance(value, Layer) and id(value) not in found:
            found[id(value)], parts = (prefix, value), value._parts()
        elif isinstance(value, Mapping):
            parts = value.items()
        elif isinstance(value, list | tuple):
            parts = enumerate(value)
        for name, part in parts:
            visit(f"{prefix}{name}.", part)

    visit("", model)
    return found


@unwatched
def weights_in(model: "Layer") -> dict[str, Weight]:
    return {
        prefix + name: weight
        for prefix, layer in _layers_in(model).values()
        for name, weight in layer._weights.items()
    }


def _all_weights(model: "Layer") -> tuple[Weight, ...]:
    return tuple(weights_in(model).values())


def _described(name: str, given: Any) -> nd.DataDesc:
    """With any number of samples."""
    example = given if isinstance(given, nd.DataDesc) else nd.asarray(given)
    shape = (None, *example.shape[1:]) if example.shape else ()
    return nd.DataDesc(
        getattr(example, "name", name), shape, example.dtype, getattr(example, "layout", None)
    )


class Layer:
    """A function of arrays that has weights. Calling it predicts; a `Trainer` trains it.

    A subclass defines `forward`, and asks there for its weights with `parameter`. The layers among
    its attributes, alone or in lists, tuples and dicts, are part of it.
    """

    _inputs: Sequence[nd.DataDesc] = ()

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        call = _call.get()
        # Another model, which this one calls but does not hold, only predicts.
        if call is not None and id(self) not in call.layers and weights_in(self):
            call = None
        return _within(call, self, *inputs, **options)

    # ---- For `forward` ----

    def parameter(self, name: str, shape: Sequence[int], init: Initializer = 0.0) -> nd.NDArray:
        """The trained weight of this name, which `initialize` makes with `init`."""
        return self._weight(name, tuple(shape), init, is_parameter=True)

    def statistic(self, name: str, shape: Sequence[int], init: Initializer = 0.0) -> nd.NDArray:
        """As `parameter`, for a weight that changes only through `update_statistic`."""
        return self._weight(name, tuple(shape), init, is_parameter=False)

    def update_statistic(self, name: str, value: nd.NDArray) -> None:
        """Gives a statistic the value that it will have after this training step."""
        call, weight = _call.get(), self._weights.get(name)
        if call is None or call.generator is None:
            raise ValueError("a statistic can be updated only in training")
        if weight is None or weight.is_parameter or weight.value.shape != value.shape:
            raise ValueError(f"{self._title()} has no statistic {name!r} of shape {value.shape}")
        if binding := _binding.get():
            binding.values[weight] = nd.asarray(value, dtype=weight.value.dtype)

    @property
    def generator(self) -> Generator | None:
        """The random numbers of a training step, or None outside one."""
        call = _call.get()
        return call.generator if call else None

    @property
    def training(self) -> bool:
        return self.generator is not None

    # ---- For a whole model ----

    def initialize(
        self,
        data: "Arrays | nd.DataDesc | Sequence[nd.DataDesc]",
        *,
        dtype: DTypeLike | None = None,
        seed: int | None = None,
    ) -> Self:
        """Makes the weights that it lacks, to suit a batch of inputs or their `DataDesc`s.

        They are float64 if an input or one of its present weights is, and otherwise float32, unless
        `dtype` says which. A seed gives the same weights in both, but for rounding.
        """
        descs = [_described(name, given) for name, given in by_name(data, "data").items()]
        present: list[nd.DataDesc | nd.NDArray] = [*descs, *self.weights().values()]
        wide = any(each.dtype == nd.float64 for each in present)
        floats = as_dtype((nd.float64 if wide else nd.float32) if dtype is None else dtype)
        if not is_float(floats):
            raise TypeError(f"weights are float32 or float64, not {floats}")
        generator = stream(seed, Purpose.WEIGHTS)

        def create(shape: tuple[int, ...], init: Initializer) -> nd.NDArray:
            values = init(shape, generator) if callable(init) else init
            return nd.empty(shape, dtype=floats).set(values)

        call, had = _Call(_layers_in(self), create=create), len(weights_in(self))
        before = [(layer, dict(layer._weights)) for _, layer in call.layers.values()]
        samples = [nd.zeros([n or 1 for n in desc.shape], dtype=desc.dtype) for desc in descs]
        try:
            _within(call, self, *samples)
        except BaseException:
            for layer, weights in before:
                layer._weights = weights
            raise
        if self._inputs and had and had == len(weights_in(self)):
            raise ValueError("the model has its weights already; make a new one to start again")
        self._inputs = [
            nd.DataDesc(d.name, d.shape, floats if is_float(d.dtype) else d.dtype, d.layout)
            for d in descs
        ]
        return self

    @property
    def inputs(self) -> list[nd.DataDesc] | None:
        """What it was initialised for, with any number of samples."""
        return list(self._inputs) or None

    def parameters(self) -> Weights:
        """The weights that gradients change, under names such as "0.weight"."""
        own = weights_in(self)
        return {name: value for name, value in self.weights().items() if own[name].is_parameter}

    def weights(self) -> Weights:
        """The parameters and the statistics."""
        watch("the model's layers", _all_weights, self)
        return {name: _value_of(weight, name) for name, weight in weights_in(self).items()}

    def set_weights(self, weights: Mapping[str, Operand]) -> None:
        """Replaces them all with copies in the model's dtype. A loaded checkpoint will do."""
        given = {name: each for name, each in weights.items() if not name.startswith(RUN_PREFIX)}
        for weight, value in self._matched(given).items():
            weight.value = value.astype(weight.value.dtype)

    def apply(
        self, weights: Mapping[str, Operand], /, *inputs: Any, generator: Generator | None = None
    ) -> tuple[Any, Weights]:
        """The model as a pure function of its weights, for `nd.grad` and `nd.compile`.

        With a generator it runs as in training. It gives the output and the new statistics.
        """
        with standing_for(self._matched(weights)) as binding:
            output = _within(_Call(_layers_in(self), generator), self, *inputs)
        named = weights_in(self).items()
        return output, {name: binding.values[each] for name, each in named if not each.is_parameter}

    # ---- Inside ----

    @cached_property
    def _weights(self) -> dict[str, Weight]:
        """Made on first use, so that a subclass need not call `__init__`."""
        return {}

    def _parts(self) -> Iterable[tuple[Any, Any]]:
        return vars(self).items()

    def _title(self) -> str:
        call = _call.get()
        prefix = call.layers.get(id(self), ("",))[0] if call else ""
        return f"{type(self).__name__} {prefix[:-1]!r}" if prefix else type(self).__name__

    def _weight(
        self, name: str, shape: tuple[int, ...], init: Initializer, *, is_parameter: bool
    ) -> nd.NDArray:
        call = _call.get()
        if name not in self._weights:
            if call is None or call.create is None:
                hint = ", which makes the weights that predicting asks for" if self.training else ""
                raise ValueError(
                    f"{self._title()} has no {name} yet; call the model's initialize{hint}"
                )
            if id(self) not in call.layers:
                raise ValueError(
                    f"the model calls a {self._title()} that it does not hold, and so could not "
                    "train it; make that layer an attribute, in __init__"
                )
            self._weights[name] = Weight(call.create(shape, init), is_parameter)
        weight = self._weights[name]
        if weight.value.shape != shape:
            raise ValueError(
                f"{self._title()} was initialised for another input: its {name} has shape "
                f"{weight.value.shape}, and this input needs {shape}"
            )
        return _value_of(weight, f"{type(self).__name__}.{name}")

    def _matched(self, given: Mapping[str, Operand]) -> dict[Weight, nd.NDArray]:
        own = weights_in(self)
        if given and not own:
            raise ValueError("the model has no weights yet; call its initialize")
        check_names(given, own, "the dict of weights")
        values = {weight: nd.asarray(given[name]) for name, weight in own.items()}
        for name, weight in own.items():
            if (shape := values[weight].shape) != weight.value.shape:
                raise ValueError(f"{name!r} must have shape {weight.value.shape}, got {shape}")
        return values


class Sequential(Layer):
    """Layers, or plain functions such as `nd.relu`, each applied to the one before's result."""

    def __init__(self, *layers: Callable[..., Any]) -> None:
        for layer in layers:
            if not callable(layer) or isinstance(layer, type):
                raise TypeError(
                    f"Sequential takes layers such as Flatten() or functions: {layer!r}"
                )
        self.layers = list(layers)

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    def _parts(self) -> Iterable[tuple[Any, Any]]:
        others = {name: part for name, part in vars(self).items() if name != "layers"}
        return [*enumerate(self.layers), *others.items()]
