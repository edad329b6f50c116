"""Run the steps on the user's Dask cluster. Dask places the jobs, and runs those of a lost worker again."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import msgspec
from distributed import Client, Future, KilledWorker, Security

import ae_adapters
import ae_kernel
import agent_economics
from ae_adapters.io.executor import Map
from ae_kernel import EvidenceError

_WAIT_SECONDS = 10
_SAME_CODE = "Install this same commit of agent-economics, with pyarrow, on the scheduler and on every worker."
_TLS_SETTINGS = (
    "Name the certificate files in Dask's configuration, as with the variables DASK_DISTRIBUTED__COMM__TLS__CA_FILE, "
    "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY."
)


@contextmanager
def cluster_map(address: str) -> Iterator[Map]:
    """Raises `EvidenceError` if the scheduler does not answer, or has no worker for a minute."""
    where = f"--scheduler {address}"
    with _connected(address, where) as client:
        with _cluster_errors(where):
            client.wait_for_workers(1, timeout=6 * _WAIT_SECONDS)
            client.run(_check_code, code_digest())
        yield partial(_map, client, where)


def _connected(address: str, where: str) -> Client:
    is_encrypted = address.startswith(("tls://", "wss://"))
    try:
        certificates = Security().get_connection_args("client")["ssl_context"]
    except (OSError, ValueError) as error:
        problem = f"the TLS settings in Dask's configuration cannot be used ({error})"
        raise EvidenceError(code="cluster-failed", where=where, problem=problem, fix=_TLS_SETTINGS) from None
    if is_encrypted and certificates is None:
        problem = "the address needs TLS certificates, and Dask's configuration names none"
        raise EvidenceError(code="cluster-failed", where=where, problem=problem, fix=_TLS_SETTINGS)
    fix = "Start the scheduler, and give its address, such as tcp://HOST:8786. Or leave the flag out."
    try:
        return Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        problem = "no Dask scheduler answers there"
        if is_encrypted:
            problem += ", or one side does not trust the other's certificate"
    except (ImportError, RuntimeError, TypeError) as error:
        problem = f"Dask cannot connect to such an address ({str(error)[:200]})"
    raise EvidenceError(code="cluster-failed", where=where, problem=problem, fix=fix)


@cache
def code_digest() -> str:
    """The SHA-256 of the code that a worker runs. Two builds may share a version number, and still differ."""
    digest = sha256(msgspec.__version__.encode())
    for package in (ae_kernel, ae_adapters, agent_economics):
        folder = Path(package.__file__ or "").parent
        for file in sorted(folder.rglob("*.py"), key=Path.as_posix):
            digest.update(file.read_text(encoding="utf-8").encode())
    return digest.hexdigest()


def _map(client: Client, where: str, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    with _cluster_errors(where):
        jobs = [partial(_checked, code_digest(), function, item) for item in items]
        futures = deque(client.submit(job, key=f"agent-economics-{uuid4().hex}") for job in jobs)
        while futures:
            yield _result(client, futures.popleft())


def _result(client: Client, future: "Future[Any]") -> Any:
    """Dask would wait for ever for a new worker. Raises `TimeoutError` if the last has left and none joins."""
    patience_seconds: float = _WAIT_SECONDS
    while True:
        try:
            return future.result(timeout=patience_seconds)
        except TimeoutError:
            if future.status == "error":
                return future.result()
            if future.done():  # the result is on its way, and the next try fetches it from its start
                patience_seconds *= 2
        client.wait_for_workers(1, timeout=6 * _WAIT_SECONDS)


def _checked(expected: str, function: Callable[[Any], Any], item: Any) -> Any:
    """Each job checks the code, since a worker may join at any time."""
    _check_code(expected)
    return function(item)


def _check_code(expected: str) -> None:
    if code_digest() != expected:
        problem = "runs another version of agent-economics or of msgspec, and could give other figures"
        raise EvidenceError(code="cluster-failed", where="a worker", problem=problem, fix=_SAME_CODE)


@contextmanager
def _cluster_errors(where: str) -> Iterator[None]:
    try:
        yield
    except EvidenceError:
        raise
    except KilledWorker:
        problem, fix = "one job has ended several workers", "Give each worker's thread at least 1 GiB of memory."
    except TimeoutError:
        problem, fix = "the scheduler has no worker", "Start one with dask worker, and run the command again."
    except (OSError, CancelledError):
        problem, fix = (
            "the connection to the scheduler was lost",
            "Look at the scheduler's log, and run the command again.",
        )
    except (ImportError, AttributeError, RuntimeError) as error:
        problem, fix = f"the cluster cannot run the work ({str(error)[:200]})", _SAME_CODE
    else:
        return
    raise EvidenceError(code="cluster-failed", where=where, problem=problem, fix=fix)
