"""How a command ends when it cannot finish: in one line at most, with a status of its own."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from bothways.errors import InputError

BAD_INPUT = 2
FAULT = 70  # EX_SOFTWARE of sysexits.h
INTERRUPTED, CLOSED_PIPE = 130, 141  # as a shell reports SIGINT and SIGPIPE
TRACEBACK = "BOTHWAYS_TRACEBACK"


@contextmanager
def ending_quietly() -> Iterator[None]:
    with _interrupts() as interrupts:
        try:
            yield
        except BaseException as error:
            # A library may turn Ctrl-C into another error, most of all while it is imported.
            if interrupts or isinstance(error, KeyboardInterrupt):
                sys.exit(INTERRUPTED)
            _end(error)


def show(text: object) -> None:
    """Print a command's output."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        _drop_unwritten_output()
        raise InputError(f"cannot write the output: {error.strerror}") from None


def _end(error: BaseException) -> NoReturn:
    # Typer answers a closed pipe with the status 1, which here means `disagree`.
    if isinstance(error.__context__ if isinstance(error, SystemExit) else error, BrokenPipeError):
        _drop_unwritten_output()
        sys.exit(CLOSED_PIPE)
    if isinstance(error, SystemExit):
        raise error
    if os.environ.get(TRACEBACK):
        sys.excepthook(type(error), error, error.__traceback__)
    from bothways.results.display import printable

    print(f"bothways: {printable(_in_words(error))}", file=sys.stderr)
    sys.exit(BAD_INPUT if isinstance(error, InputError) else FAULT)


def _in_words(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "the computer ran out of memory"
    cause = f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}"
    return (
        f"internal error ({cause}). This is a bug in bothways, not a fault in your input. To "
        f"report it, run again with {TRACEBACK}=1 set, which shows where it happened."
    )


def _drop_unwritten_output() -> None:
    """Python would try it again on exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _interrupts() -> Iterator[list[int]]:
    """Yields a list that gains an entry at each Ctrl-C."""
    seen: list[int] = []
    handler, hook = signal.getsignal(signal.SIGINT), sys.unraisablehook

    def interrupt(number: int, frame: Any) -> None:
        seen.append(number)
        raise KeyboardInterrupt

    def unraisable(event: Any) -> None:
        # In a callback from compiled code Python would print the interrupt, and carry on.
        if event.exc_type is KeyboardInterrupt:
            os._exit(INTERRUPTED)
        hook(event)

    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = unraisable
    try:
        yield seen
    finally:
        signal.signal(signal.SIGINT, handler)
        sys.unraisablehook = hook
