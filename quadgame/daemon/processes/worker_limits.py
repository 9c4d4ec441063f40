"""Keeps a planner, and the processes that it starts, from harming the daemon."""

import contextlib
import os
import resource
import signal
from pathlib import Path

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_LEAST_DEFAULT_BYTES = 2 << 30


def limit_memory(megabytes: int | None) -> None:
    """Makes allocations past the limit raise MemoryError. None stands for half of the machine's memory."""
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = megabytes << 20 if megabytes else max(machine // 2, _LEAST_DEFAULT_BYTES)
    # Not RLIMIT_AS: numerical libraries reserve far more addresses than they use.
    inherited, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if inherited == resource.RLIM_INFINITY or limit < inherited:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
    with contextlib.suppress(OSError):  # if memory runs out all the same, the kernel kills a planner first
        Path("/proc/self/oom_score_adj").write_text("1000")


def ignore_signals_here_only() -> None:
    """Ignores the signals that end a service, in this process but not in its children.

    They would inherit SIG_IGN, and `multiprocessing.Pool` waits for ever for a child that ignores SIGTERM.
    """
    for number in _SIGNALS:
        signal.signal(number, _ignore)  # unlike SIG_IGN, a handler is dropped by exec
    # Blocked during a fork, so that a signal sent at once is not spent on the parent's handler.
    os.register_at_fork(before=_block, after_in_parent=_unblock, after_in_child=_restore)


def _ignore(*_: object) -> None:
    pass


def _block() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)


def _unblock() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)


def _restore() -> None:
    for number in _SIGNALS:
        if signal.getsignal(number) is _ignore:
            signal.signal(number, signal.SIG_DFL)
    _unblock()
