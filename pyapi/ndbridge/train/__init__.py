"""Training: layers, losses, optimisers, batches of data and checkpoints."""

from ndbridge._core.publishing import publish as _publish
from ndbridge.train._batches import DataBatch, NDArrayIter, SyntheticIter
from ndbridge.train._evaluation import evaluate
from ndbridge.train._image_tool import ImageTool
from ndbridge.train._initializers import glorot_uniform, he_normal
from ndbridge.train._layer import Layer, Sequential, Weight
from ndbridge.train._layers import (
    LSTM,
    AvgPool,
    BatchNorm,
    Conv,
    Dense,
    Dropout,
    Embedding,
    Flatten,
    GlobalAvgPool,
    MaxPool,
)
from ndbridge.train._losses import accuracy, cross_entropy, squared_error
from ndbridge.train._optimizers import SGD, Adam, Optimizer, RMSProp
from ndbridge.train._schedules import cosine_decay, exponential_decay, step_decay, warm_up
from ndbridge.train._trainer import Trainer

__all__ = [
    "LSTM",
    "SGD",
    "Adam",
    "AvgPool",
    "BatchNorm",
    "Conv",
    "DataBatch",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "GlobalAvgPool",
    "ImageTool",
    "Layer",
    "MaxPool",
    "NDArrayIter",
    "Optimizer",
    "RMSProp",
    "Sequential",
    "SyntheticIter",
    "Trainer",
    "Weight",
    "accuracy",
    "cosine_decay",
    "cross_entropy",
    "evaluate",
    "exponential_decay",
    "glorot_uniform",
    "he_normal",
    "squared_error",
    "step_decay",
    "warm_up",
]

_publish(globals())
