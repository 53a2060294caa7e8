"""Teams as OpenAI-compatible models."""

from moot.serve.guards import Door
from moot.serve.lifetime import serve_until_stopped, serving
from moot.serve.offer import Offer

__all__ = ["Door", "Offer", "serve_until_stopped", "serving"]
