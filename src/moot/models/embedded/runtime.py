"""The only door to OpenVINO. It is slow to import, so import this module where it is used."""

import sys
from typing import Any

# OpenVINO sends a usage event as it is imported, unless this package of its own cannot load.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402, TID251
from openvino import opset15 as ops  # noqa: E402, TID251

__all__ = ["compile_model", "ops", "ov"]


def compile_model(model: Any, threads: int, **properties: object) -> Any:
    """Compile a graph, or an ONNX file, for this processor. `properties` are OpenVINO's own."""
    # Pinned threads would crowd onto the cores that another model or process has pinned too.
    defaults = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
    return ov.Core().compile_model(model, "CPU", defaults | properties)
