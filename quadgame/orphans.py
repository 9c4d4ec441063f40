"""Keeps a child process from outliving its parent."""

import ctypes
import sys

_PR_SET_PDEATHSIG = 1
# Looked up now, since the dynamic loader is not safe to call between fork and exec.
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def end_with_parent(signal_number: int) -> None:
    """Linux sends the signal, so it works even while this process spins in C. Elsewhere it does nothing."""
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, signal_number)
