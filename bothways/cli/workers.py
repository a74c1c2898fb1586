"""Jobs in a process for each core. Compiling holds Python's lock, so threads would not help."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from bothways.cores import usable_cores


@contextmanager
def on_all_cores[T, R](job: Callable[[T], R], inputs: Sequence[T]) -> Iterator[Iterator[R]]:
    """Yields the results in order, as they come. No worker outlives the block."""
    count = min(usable_cores(), len(inputs))
    if count == 1:
        yield map(job, inputs)
        return
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(count, context, initializer=_end_with_parent) as pool:
        # The workers inherit this, so that at Ctrl-C they print no tracebacks.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            futures = [pool.submit(job, own) for own in inputs]
        finally:
            signal.signal(signal.SIGINT, handler)
        try:
            yield (future.result() for future in futures)
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.kill()
            raise


def _end_with_parent() -> None:
    def watch() -> None:
        if (parent := multiprocessing.parent_process()) is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
