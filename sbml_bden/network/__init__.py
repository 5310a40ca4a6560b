"""Gene networks from a model's simulations or from measurements, set beside the model's own."""

from .comparison import ModelNetwork
from .draft import draft_model
from .inference import infer_network

__all__ = ["ModelNetwork", "draft_model", "infer_network"]
