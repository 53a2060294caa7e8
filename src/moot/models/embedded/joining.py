"""Joins this process to a Ray cluster that is already running. It never starts one."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from urllib.parse import urlsplit

from moot.common.errors import BadInput, MootError
from moot.common.text import brief

PATIENCE = 5

_lock = threading.Lock()
# The address, once for each model that is using a connection which moot made.
_users: list[str] = []


@contextmanager
def joined(address: str) -> Iterator[None]:
    """Ray allows a process one connection, so models share it and the last one out closes it."""
    endpoint = _endpoint(address)
    if not find_spec("ray"):
        raise BadInput("--ray needs Ray, which is not installed; install moot with its ray extra.")
    _configure()
    import ray

    with _lock:
        ours = bool(_users) or not ray.is_initialized()
        if not ray.is_initialized():
            _connect(address, endpoint)
        elif address not in (*_users, current := ray.get_runtime_context().gcs_address):
            raise BadInput(f"This process already uses Ray at {current}; give that address.")
        if ours:
            _users.append(address)
    try:
        yield
    finally:
        with _lock:
            if ours:
                _users.remove(address)
                if not _users:
                    ray.shutdown()


def gist(error: BaseException) -> str:
    """Ray's messages hold whole tracebacks, which end in the cause."""
    return brief(str(error).strip().rpartition("\n")[2], 200)


def _endpoint(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise BadInput(
        f"The Ray address {address!r} should be the HOST:PORT of a running cluster's head, "
        "such as 10.0.0.5:6379."
    )


def _configure() -> None:
    # Ray would otherwise keep trying a wrong address for minutes.
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "1")
    os.environ.setdefault("RAY_py_gcs_connect_timeout_s", str(PATIENCE))
    os.environ.setdefault("RAY_gcs_server_request_timeout_seconds", str(2 * PATIENCE))
    # These two are set on the module, as Ray reads their variables only when it is first imported.
    from ray._private import ray_constants

    # Under `uv run`, Ray would upload the working directory to the cluster.
    ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
    # Ray would swap a loopback address for one found by connecting a socket to a public host.
    ray_constants.ENABLE_RAY_CLUSTER = False


def _connect(address: str, endpoint: tuple[str, int]) -> None:
    import ray
    from ray.exceptions import AuthenticationError

    try:
        socket.create_connection(endpoint, PATIENCE).close()
    except OSError:
        raise MootError(
            f"Nothing answers at {address}; start the Ray cluster, or correct the address."
        ) from None
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except AuthenticationError:
        raise BadInput(
            f"The Ray cluster at {address} needs its token; set RAY_AUTH_TOKEN to it, "
            "or RAY_AUTH_MODE=disabled if the cluster has none."
        ) from None
    except (ConnectionError, RuntimeError) as error:
        ray.shutdown()
        raise MootError(
            f"Cannot join Ray at {address} ({gist(error.__cause__ or error)}); give the "
            "head's address, and run moot on one of its nodes with the same Ray and Python."
        ) from None
