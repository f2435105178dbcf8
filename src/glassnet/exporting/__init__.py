"""A fitted model as ONNX or as C, to run without Python."""

from glassnet.exporting.files import export_model

__all__ = ["export_model"]
