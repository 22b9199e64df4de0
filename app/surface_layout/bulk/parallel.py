"""One function over many items, with a progress bar."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice

from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from surface_layout.core.orphans import die_with_parent
from surface_layout.core.process import prepare_worker


def in_parallel[Item, Result](
    work: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int,
    title: str,
    *,
    total: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """`work` of each item, in order. Items are drawn a round at a time, so they need not fit in memory."""
    total = len(items) if isinstance(items, list | tuple) else total
    with ExitStack() as stack:
        if scheduler:
            from distributed import Client

            cluster = stack.enter_context(Client(scheduler))
            stack.enter_context(parallel_config(backend="dask"))
            jobs = max(2, sum(cluster.nthreads().values()))
        else:
            stack.enter_context(parallel_config("loky", initializer=die_with_parent, initargs=(os.getpid(),)))
            if total is not None:
                jobs = max(1, min(jobs, total // 16))  # starting a process costs as much as that many photos
        progress = stack.enter_context(tqdm(desc=title, total=total, mininterval=1))
        parallel = stack.enter_context(Parallel(jobs, return_as="generator", max_nbytes=None))
        # joblib alone would run ahead of a slow consumer without bound, and hold every result.
        source = iter(items)
        for first in source:
            for result in parallel(delayed(_run)(work, item) for item in chain([first], islice(source, 256 * jobs))):
                progress.update()
                yield result


def _run[Item, Result](work: Callable[[Item], Result], item: Item) -> Result:
    prepare_worker()
    return work(item)
