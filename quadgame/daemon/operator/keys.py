"""Arm, stop and e-stop on single keys: typing a command is too slow for an emergency."""

import contextlib
import math
import os
import sys
import termios
import time
import tty
from typing import Any

HINT = "keys: space, s or x stops and lands; Ctrl-X cuts the motors; shift-A arms; shift-R resumes"
_ALONE_S = 0.5  # a key that sets robots moving counts once no other has followed for this long

_MOST_PRESSES = 6  # in one read; more is pasted text, or a key held down
_TYPING_S = 5.0  # after a key that is no command, the user counts as typing for this long, or until Enter
_ESTOP_KEY = b"\x18"  # Ctrl-X, which no text contains
_HELD_X = b"xxxxx"  # also cuts the motors, since that is what someone does who has forgotten Ctrl
_REPEAT_S = 1.0  # the longest pause between those, which covers a keyboard's delay before it repeats
_STOP_KEYS, _ENTER = set(b" sSxX"), set(b"\r\n")
_STARTING_KEYS = {b"A": "arm", b"R": "resume"}
_NO_KEY = b"\0"  # turns a terminal's special key off


class KeyCommands:
    """Tells a key press from typed text, which may stop a game but never cuts the motors or starts one.

    It reads no clock.
    """

    def __init__(self) -> None:
        self._typed_at = self._pressed_at = -math.inf
        self._recent = b""  # the last keys, with no pause between them
        self._starting = ""  # the command of the last key, while it may still be the start of a word

    def command(self, now: float, keys: bytes) -> str:
        """The command that the bytes of one read stand for at once, or an empty string."""
        pressed, typing = set(keys), now - self._typed_at < _TYPING_S
        if keys[-1] in _ENTER:
            self._typed_at = -math.inf
        elif keys not in _STARTING_KEYS and pressed - _STOP_KEYS - set(_ESTOP_KEY):
            self._typed_at = now
        earlier = self._recent if now - self._pressed_at < _REPEAT_S else b""
        self._recent, self._pressed_at = (earlier + keys.lower())[-len(_HELD_X) :], now
        in_word = typing or (earlier[-1:].isalpha() and earlier[-1:] != keys.lower())
        self._starting = "" if in_word else _STARTING_KEYS.get(keys, "")
        if _ESTOP_KEY in keys:
            return "estop"
        if len(keys) > _MOST_PRESSES and len(pressed) > 1:
            return ""
        if self._recent == _HELD_X:
            return "estop"
        return "stop" if pressed & _STOP_KEYS else ""

    def due(self, now: float) -> str:
        """Gives `arm` or `resume` once, when its key has stood alone. One that is long overdue is dropped."""
        if (waited := now - self._pressed_at) < _ALONE_S:
            return ""
        command, self._starting = self._starting, ""
        return command if waited < _TYPING_S else ""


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

    def due_command(self) -> str:
        """Call often, while stdin has nothing to read."""
        return self._commands.due(time.monotonic())

    def close(self) -> None:
        if self._modes_before and _in_foreground():
            with contextlib.suppress(termios.error):
                termios.tcsetattr(0, termios.TCSANOW, self._modes_before)


def _in_foreground() -> bool:
    with contextlib.suppress(OSError):
        return sys.stdin is not None and os.tcgetpgrp(0) == os.getpgrp()
    return False
