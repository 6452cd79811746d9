"""Finds the files to analyse, and deals them out to this machine's cores or to a cluster."""

import mmap
import os
from collections.abc import Callable, Iterator

from diag.archive.sifting import Request, Sifter, Task
from diag.archive.stories import Sifted
from diag.errors import InputError
from diag.knowledge import Layer
from diag.knowledge.model import Knowledge
from diag.logs.sources import STDIN, LogFile, find_files
from diag.parallel import cores, on_all_cores

WORTH_FORKING = 256 << 10  # bytes on disk
FILES_IN_A_BATCH = 200
Progress = Callable[[int, int], None]
_ARCHIVES = (".tar", ".tgz", ".txz", ".zip")


def find_logs(paths: list[str], skip: Callable[[str], None]) -> list[LogFile]:
    if not paths:
        raise InputError("no LOG given; name it, or a --service whose profile has it")
    urls = [path for path in paths if "://" in path and not os.path.exists(path)]
    files = find_files([path for path in paths if path not in urls], skip)
    for url in urls:
        from diag.archive.cluster import find_urls

        files += find_urls(url)
    return sorted(set(files), key=lambda file: (-file.size, file.path))


def _task(file: LogFile, share: int = 0, shares: int = 1) -> Task:
    is_url = "://" in file.path and not os.path.exists(file.path)
    return Task(file, file.path if is_url or file.path == STDIN else os.path.abspath(file.path), share, shares)


def sift_here(
    files: list[LogFile], knowledge: Knowledge, request: Request, progress: Progress | None
) -> Iterator[Sifted]:
    total, sifter = sum(file.size for file in files), Sifter(knowledge, request)
    batches = _batches([file for file in files if file.size], total)
    # Forked workers count what they have read in memory that this process shares.
    counters = memoryview(mmap.mmap(-1, 8 * len(batches) + 8)).cast("q")

    def tell() -> None:
        if progress:
            progress(min(sum(counters), total), total)

    def sift(number: int) -> Sifted:
        def advance(position: int) -> None:
            counters[number] = position
            if os.getpid() == caller:
                tell()

        return sifter.sift(batches[number], advance)

    caller = os.getpid()
    numbers = range(len(batches))
    yield from on_all_cores(sift, numbers, tell, one_by_one=True) if total > WORTH_FORKING else map(sift, numbers)
    # Pipes have no size, and stay in this process.
    yield sifter.sift([_task(file) for file in files if not file.size])


def _batches(files: list[LogFile], total: int) -> list[list[Task]]:
    """The largest first. Small files go together, and an archive that is most of the work is shared."""
    workers = cores()
    batches: list[list[Task]] = []
    room = 0
    for file in files:
        name = file.path.lower()
        shared = (
            file.size * workers * 3 > total
            and file.size > WORTH_FORKING
            and (name.endswith(_ARCHIVES) or ".tar." in name)
        )
        if shared:
            batches += [[_task(file, share, workers)] for share in range(workers)]
            room = 0
            continue
        if file.size > room or len(batches[-1]) >= FILES_IN_A_BATCH:
            batches.append([])
            room = total // (workers * 24)
        batches[-1].append(_task(file))
        room -= file.size
    return batches


def sift_there(
    address: str, files: list[LogFile], layers: list[Layer], request: Request, progress: Progress | None
) -> Iterator[Sifted]:
    from diag.archive.cluster import sift_on_cluster

    if any(file.path == STDIN for file in files):
        raise InputError("--scheduler: its workers cannot read standard input; name files or URLs")
    total, done = sum(file.size for file in files), 0

    def advance(task: Task) -> None:
        nonlocal done
        done += task.file.size
        if progress:
            progress(done, total)

    return sift_on_cluster(address, [_task(file) for file in files], layers, request, advance)
