"""What this computer's processor offers."""

import os

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]


def has_avx2() -> bool:
    return bool(__cpu_features__.get("AVX2"))


def has_vnni() -> bool:
    """Whether it has AVX-512's instructions for sums of products of 8-bit integers."""
    return bool(__cpu_features__.get("AVX512VNNI"))


def usable_cores() -> int:
    import psutil  # Here, so that a run on a server never loads it.

    cores = psutil.cpu_count(logical=False) or 1
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores


def free_memory() -> int:
    import psutil

    return psutil.virtual_memory().available


def total_memory() -> int:
    import psutil

    return psutil.virtual_memory().total
