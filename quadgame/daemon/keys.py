"""Arm, stop and e-stop on single keys: typing a command is too slow for an emergency."""

import contextlib
import os
import sys
import termios
import tty
from collections.abc import Iterator

HINT = "keys: space or s stops and lands; x cuts the motors; shift-A arms; shift-R resumes"

_MOST_PRESSES = 6  # in one read; more is pasted text, or a key held down
# What sets a robot moving needs two fingers, so that stray typing cannot.
_COMMANDS = {
    b" ": "stop",
    b"s": "stop",
    b"S": "stop",
    b"x": "estop",
    b"X": "estop",
    b"A": "arm",
    b"R": "resume",
}


@contextlib.contextmanager
def single_keys() -> Iterator[bool]:
    """Makes stdin give keys at once. False if it is not a terminal that is ours to read."""
    if not (sys.stdin and sys.stdin.isatty() and _in_foreground()):
        yield False
        return
    before = termios.tcgetattr(0)
    tty.setcbreak(0)
    try:
        yield True
    finally:
        with contextlib.suppress(termios.error):  # the terminal may have closed
            termios.tcsetattr(0, termios.TCSANOW, before)


def read_command() -> str:
    """Call when stdin is readable. Pasted text is no key press; EOFError if the terminal has closed."""
    try:
        keys = os.read(0, 1024)
    except OSError:
        keys = b""
    if not keys:
        raise EOFError
    if len(keys) > _MOST_PRESSES and len(set(keys)) > 1:
        return ""
    pressed = {_COMMANDS.get(bytes([key]), "") for key in keys}
    # The most severe counts. Arming needs its key alone, since an arrow key also ends in a capital.
    return next((command for command in ("estop", "stop") if command in pressed), _COMMANDS.get(keys, ""))


def _in_foreground() -> bool:
    with contextlib.suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp()
    return False
