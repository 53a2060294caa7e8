"""Teams of language models, measured honestly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from moot.common.errors import BadInput as BadInput
from moot.common.errors import GateFailed as GateFailed
from moot.common.errors import MootError as MootError

if TYPE_CHECKING:
    from moot.api import *  # noqa: F403

    __version__: str
else:
    # Loaded on first use, so that the command line starts quickly.
    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version("moot")
        if name == "__all__":
            return ["BadInput", "GateFailed", "MootError", *import_module("moot.api").__all__]
        if not name.startswith("_") and name in (api := import_module("moot.api")).__all__:
            return getattr(api, name)
        raise AttributeError(f"module 'moot' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __getattr__("__all__")
