"""MXNet checkpoints: a graph as JSON, and its weights."""

from ndbridge.infer._importers.mxnet.files import is_checkpoint
from ndbridge.infer._model.network import Network, Request

__all__ = ["import_checkpoint", "is_checkpoint"]


def import_checkpoint(request: Request) -> Network:
    # Late, so that other models do not wait for the table of operators.
    from ndbridge.infer._importers.mxnet.model import read_model

    return read_model(request)
