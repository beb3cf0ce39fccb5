"""The bases of the public classes, each of which wraps a model."""

import functools
from typing import Any, Self

import ndbridge as nd
from ndbridge._io.images import ImageLike, read_with_alpha
from ndbridge._released import with_model_state
from ndbridge.infer._model.adapting import Picked
from ndbridge.infer._model.inputs import as_array
from ndbridge.infer._model.model import Model, float_dtype
from ndbridge.infer._model.network import Network
from ndbridge.infer._model.saved import SavedModel
from ndbridge.infer._model.traced import TracedModel
from ndbridge.infer._ndb.archive import Archive
from ndbridge.infer._vision.preprocess import Preprocess
from ndbridge.typing import DType, DTypeLike


def _restored(state: dict[str, Any], predicts: bool) -> Model:
    """The reverse of `Model.state`. It runs nothing, since the function may be half unpickled."""
    if state["version"] != 1:
        raise ValueError("the model was pickled by a later release; upgrade ndbridge")
    options = float_dtype(state["dtype"]), state["device"], not predicts
    if "file" in state:
        archive = Archive.__new__(Archive)
        archive.__setstate__(state)
        return SavedModel(archive, *options)
    if "network" in state:
        return TracedModel(state["network"], *options, predicts, state["preprocess_was_chosen"])
    function = state["function"]
    network = Network(
        function if state["outputs"] is None else Picked(function, state["outputs"]),
        [nd.DataDesc(*each) for each in state["inputs"]],
        state["labels"],
        state["preprocess"] and Preprocess(**state["preprocess"]),
        state["boxes"],
        state["scores"],
        python=function,
    )
    return TracedModel(network, *options, predicts)


class Wrapper:
    _predicts = False

    @functools.cached_property
    def _model(self) -> Model:
        """For a subclass whose `__setstate__` only updates its attributes."""
        return _restored(vars(self)["_model_state"], self._predicts)

    def _attributes(self) -> dict[str, Any]:
        state: Any = object.__getstate__(self)  # a pair, if a subclass has slots
        return dict(state[0] | state[1] if isinstance(state, tuple) else state)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        Wrapper.__setstate__(twin, self._attributes())
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state = {"_model_state": self._model.state()}
        return {
            name: value for name, value in self._attributes().items() if name != "_model"
        } | state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = with_model_state(state)
        for name, value in state.items():
            object.__setattr__(self, name, value)
        if "_model_state" in state:
            self._model = _restored(vars(self).pop("_model_state"), self._predicts)

    @property
    def dtype(self) -> DType:
        """The dtype that it runs in, unless an input is wider or a call asks for another."""
        return self._model.dtype

    @property
    def device(self) -> str:
        """Where it runs."""
        return self._model.device

    @property
    def inputs(self) -> list[nd.DataDesc]:
        return self._model.inputs()

    @property
    def outputs(self) -> list[nd.DataDesc]:
        """With None for a length that follows the inputs'."""
        return self._model.outputs()

    @property
    def preprocess(self) -> Preprocess | None:
        """The steps in force."""
        return self._model.preprocess


class Labeller(Wrapper):
    """What a classifier and a detector have in common."""

    @property
    def labels(self) -> list[str]:
        """By class index. If there are none, a result's label is its index as text."""
        return self._model.labels()

    def prepare_image(self, image: ImageLike, *, dtype: DTypeLike | None = None) -> nd.NDArray:
        """The sample that the model would be given for this image."""
        return self._model.prepare(read_with_alpha(image), self._model.dtype_for([], dtype))

    def _as_array(self, samples: Any, dtype: DTypeLike | None) -> nd.NDArray:
        if isinstance(samples, nd.NDArray):
            return samples
        chosen = float_dtype(dtype) or self._model.chosen_dtype
        return as_array(samples, self.inputs[0].name, chosen)
