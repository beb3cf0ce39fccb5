"""Inference: hub models, ONNX files, MXNet checkpoints, `.ndb` files and Python functions."""

from ndbridge import DataDesc
from ndbridge._core.publishing import publish as _publish
from ndbridge.infer._classifier import Classifier, Prediction
from ndbridge.infer._detector import Box, Detection, ObjectDetector
from ndbridge.infer._predictor import Predictor
from ndbridge.infer._vision.preprocess import Preprocess

__all__ = [
    "Box",
    "Classifier",
    "DataDesc",
    "Detection",
    "ObjectDetector",
    "Prediction",
    "Predictor",
    "Preprocess",
]

_publish(globals())
