"""Windows as NumPy's experts would gather them, on two threads.

`take` on a `sliding_window_view` first copies the whole view, which makes each call cost as much as
an epoch. So one way indexes the view, and the other takes each window's steps from the series.
"""

import itertools
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from workloads import THREADS, Array

SPANS = {"past": (0, 96), "future": (96, 120)}
JOB_BYTES, JOBS_AHEAD = 2 << 20, 2 * THREADS

#: From the first steps of some windows to an array for each span.
Gather = Callable[[Array], list[Array]]


def indexing(series: Array) -> Gather:
    """Each window is one stretch of a flat view, so that NumPy copies it in one piece."""
    width = series.shape[1]
    views = [
        sliding_window_view(series[start:].reshape(-1), (stop - start) * width)[::width]
        for start, stop in SPANS.values()
    ]
    return lambda rows: [view[rows].reshape(len(rows), -1, width) for view in views]


def taking(series: Array) -> Gather:
    steps = [np.arange(*span) for span in SPANS.values()]
    return lambda rows: [series.take(rows[:, None] + own, 0, mode="clip") for own in steps]


WAYS = {"`sliding_window_view(...)[rows]`": indexing, "`take` of the steps": taking}


def batches(gather: Gather, order: Array) -> Generator[list[Array], None, None]:
    """`order` has a batch in each row. A thread hands over several batches at a time."""
    per_job = max(1, JOB_BYTES // sum(part.nbytes for part in gather(order[0])))
    jobs = itertools.cycle(order[at : at + per_job] for at in range(0, len(order), per_job))

    def work(job: Array) -> list[list[Array]]:
        return [gather(rows) for rows in job]

    with ThreadPoolExecutor(THREADS) as threads:
        pending = deque(threads.submit(work, next(jobs)) for _ in range(JOBS_AHEAD))
        for job in jobs:
            yield from pending.popleft().result()
            pending.append(threads.submit(work, job))
