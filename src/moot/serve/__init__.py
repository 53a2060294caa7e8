"""Teams as OpenAI-compatible models."""

from moot.serve.server import ServerConfig, serve_until_stopped, serving

__all__ = ["ServerConfig", "serve_until_stopped", "serving"]
