"""Inference: hub models, ONNX files, MXNet checkpoints, `.ndb` files and Python functions."""

from ndbridge import DataDesc
from ndbridge.infer._classifier import Classifier, Prediction
from ndbridge.infer._detector import Detection, ObjectDetector
from ndbridge.infer._predictor import Predictor
from ndbridge.infer._vision.preprocess import Preprocess

__all__ = [
    "Classifier",
    "DataDesc",
    "Detection",
    "ObjectDetector",
    "Prediction",
    "Predictor",
    "Preprocess",
]
