"""Arm, stop and e-stop on single keys: typing a command is too slow for an emergency."""

import contextlib
import math
import os
import sys
import termios
import time
import tty
from typing import Any

HINT = "keys: space or s stops and lands; x cuts the motors; shift-A arms; shift-R resumes"

_MOST_PRESSES = 6  # in one read; more is pasted text, or a key held down
_TYPING_S = 5.0  # after a key that is no command, the user counts as typing for this long, or until Enter
_STOP_KEYS, _ESTOP_KEYS, _ENTER = set(b" sS"), set(b"xX"), set(b"\r\n")
_STARTING_KEYS = {b"A": "arm", b"R": "resume"}  # they need Shift, since they set a robot moving
_NO_KEY = b"\0"  # turns a terminal's special key off


class KeyCommands:
    """Tells a key press from typed text, such as `exit`. It reads no clock."""

    def __init__(self) -> None:
        self._typed_at = -math.inf
        self._last_key = b""

    def command(self, now: float, keys: bytes) -> str:
        """The command that the bytes of one read stand for, or an empty string."""
        pressed, twice = set(keys), b"xx" in (self._last_key + keys).lower()
        if keys not in _STARTING_KEYS and pressed - _STOP_KEYS - _ESTOP_KEYS - _ENTER:
            self._typed_at = now
        typing = now - self._typed_at < _TYPING_S
        self._last_key = keys[-1:]
        if keys[-1] in _ENTER:
            self._typed_at = -math.inf
        if len(keys) > _MOST_PRESSES and len(pressed) > 1:
            return ""
        if pressed & _ESTOP_KEYS:  # amid text it may still be meant, so it lands, and a second one cuts
            return "estop" if twice or not typing else "stop"
        if pressed & _STOP_KEYS:
            return "stop"
        return "" if typing else _STARTING_KEYS.get(keys, "")


class Keyboard:
    """The terminal on stdin, while this process is in its foreground."""

    def __init__(self) -> None:
        self._commands = KeyCommands()
        self._modes_before: list[Any] | None = None

    def claim(self) -> bool:
        """Makes stdin give keys at once, and returns whether it is ours to read.

        Call it again and again: a shell takes the terminal and resets its modes when a job is suspended.
        """
        if not _in_foreground():
            return False
        try:
            modes = termios.tcgetattr(0)
            if self._modes_before is None or modes[tty.LFLAG] & termios.ICANON:
                self._modes_before = self._modes_before or termios.tcgetattr(0)
                modes[tty.LFLAG] &= ~(termios.ICANON | termios.ECHO)
                # Ctrl-Z would suspend a script that runs us, and so give the keys to the shell.
                for index, value in ((termios.VMIN, 1), (termios.VTIME, 0), (termios.VSUSP, _NO_KEY)):
                    modes[tty.CC][index] = value
                termios.tcsetattr(0, termios.TCSANOW, modes)
                termios.tcflush(0, termios.TCIFLUSH)
        except termios.error:  # the terminal has closed
            return False
        return True

    def read_command(self) -> str:
        """Call when stdin is readable. Raises EOFError if the terminal has closed, or is not ours now."""
        try:
            keys = os.read(0, 1024)
        except OSError:
            keys = b""
        if not keys:
            raise EOFError
        return self._commands.command(time.monotonic(), keys)

    def close(self) -> None:
        if self._modes_before and _in_foreground():
            with contextlib.suppress(termios.error):
                termios.tcsetattr(0, termios.TCSANOW, self._modes_before)


def _in_foreground() -> bool:
    with contextlib.suppress(OSError):
        return sys.stdin is not None and os.tcgetpgrp(0) == os.getpgrp()
    return False
