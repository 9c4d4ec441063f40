"""What only Linux offers. conda's builds of Python lack these system calls, being made for old kernels."""

import ctypes
import os
import signal
import sys
from pathlib import Path

_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434  # the same on x86, Arm and RISC-V
if sys.platform == "linux":  # a mocap bridge may run elsewhere, and needs none of these there
    _libc = ctypes.CDLL(None, use_errno=True)


def open_process(pid: int) -> int:
    """A pidfd: a descriptor that becomes readable when the process ends, and never names a later one."""
    return _syscall(_PIDFD_OPEN, pid, 0)


def kill_process(descriptor: int) -> None:
    """Sends SIGKILL through a descriptor from `open_process`."""
    _syscall(_PIDFD_SEND_SIGNAL, descriptor, signal.SIGKILL, 0, 0)


def process_state(pid: int) -> str:
    """The letter that `ps` shows for its main thread, or "?" if the process is gone or hidden."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0].decode()
    except (OSError, IndexError):
        return "?"


def memory_file(name: str) -> int:
    """The descriptor of an empty file that no disk holds. Child processes do not inherit it."""
    descriptor = _checked(_libc.memfd_create(name.encode(), 0))
    os.set_inheritable(descriptor, False)
    return descriptor


def _syscall(*arguments: int) -> int:
    return _checked(_libc.syscall(*map(ctypes.c_long, arguments)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
