"""Logs behind URLs, and sifting on a Dask cluster. Both need the extra `cluster`."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from functools import lru_cache
from importlib import import_module
from threading import get_ident
from typing import IO, Any

from diag import __version__
from diag.archive.sifting import Request, Sifter, Task
from diag.archive.stories import Sifted
from diag.errors import InputError, describe
from diag.knowledge import Layer, knowledge_of
from diag.logs.sources import LogFile

CONNECT_SECONDS = 15
WORKERS_SECONDS = 60
RETRIES = 2
_READ_AHEAD = 8 << 20


def _extra(module: str, needed_by: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"{needed_by}: it needs {module}; in diag's folder, run: pip install '.[cluster]'") from None


def find_urls(url: str) -> list[LogFile]:
    """The files at a URL, which may name a folder or hold wildcards."""
    fsspec = _extra("fsspec", url)
    try:
        system, path = fsspec.core.url_to_fs(url)
        system.invalidate_cache()
        found: dict[str, Any] = {}
        for top in system.glob(path) if "*" in path else [path]:
            found |= system.find(top, detail=True)
    except Exception as error:  # each file system has its own exception types
        raise InputError(f"{_shown(url)}: {describe(error)}; check the URL and the credentials") from None
    files = [(name, about) for name, about in sorted(found.items()) if about.get("type") == "file"]
    if not files:
        raise InputError(f"{_shown(url)}: no such file or folder; check the URL")
    return [LogFile(system.unstrip_protocol(name), about["size"], _modified(about), False) for name, about in files]


def _shown(url: str) -> str:
    scheme, _, rest = url.partition("://")
    place, slash, path = rest.partition("?")[0].partition("/")
    return f"{scheme}://{place.rpartition('@')[2]}{slash}{path}"


def _modified(about: dict[str, Any]) -> float:
    moment = about.get("LastModified") or about.get("mtime") or 0
    return float(moment if isinstance(moment, int | float) else getattr(moment, "timestamp", int)())


def open_url(url: str) -> IO[bytes]:
    try:
        system, path = _extra("fsspec", url).core.url_to_fs(url)
        return system.open(path, "rb", block_size=_READ_AHEAD)  # type: ignore[no-any-return]
    except (OSError, InputError):
        raise
    except Exception as error:
        raise OSError(describe(error)) from None


def sift_on_cluster(
    address: str, tasks: list[Task], layers: list[Layer], request: Request, done: Callable[[Task], None]
) -> Iterator[Sifted]:
    """In no fixed order. The scheduler gives the tasks of a worker that dies to another."""
    distributed = _extra("distributed", "--scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler: {address}: {describe(error)}; check the address, as in tcp://host:8786"
        ) from None
    except TypeError:  # how Dask says that it has no TLS context
        raise InputError(
            f"--scheduler: {address}: Dask has no certificates; set distributed.comm.tls in its config"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKERS_SECONDS)
        except TimeoutError:
            raise InputError(f"--scheduler: {address} has no worker; start one with: dask worker {address}") from None
        # The rules travel as text, since a compiled pattern fits only the processor that it was built on.
        job = client.submit(_job, __version__, tuple(map(tuple, layers)), request, pure=False)
        futures = client.map(_sift, tasks, job=job, pure=False, retries=RETRIES)
        numbers = {future.key: number for number, future in enumerate(futures)}
        finished = distributed.as_completed(futures, loop=client.loop)
        del futures  # so that each result leaves the cluster once it is here
        for future in finished:
            try:
                yield future.result()
            except distributed.KilledWorker:
                yield Sifted([], {}, [f"{tasks[numbers[future.key]].file.path}: each worker that took it died"])
            except CancelledError:
                raise InputError(f"--scheduler: {address} went away or cancelled the work; run it again") from None
            except Exception as error:
                raise InputError(
                    f"--scheduler: a worker failed: {describe(error)}; install this diag on each"
                ) from None
            done(tasks[numbers[future.key]])


def _job(*parts: Any) -> tuple[Any, ...]:
    return parts


def _sift(task: Task, job: tuple[Any, ...]) -> Sifted:
    return _sifter(get_ident(), *job).sift([task])


@lru_cache(16)
def _sifter(thread: int, version: str, layers: tuple[Layer, ...], request: Request) -> Sifter:
    if version != __version__:
        raise InputError(f"it has diag {__version__}, not {version}")
    return Sifter(knowledge_of([list(layer) for layer in layers]), request)
