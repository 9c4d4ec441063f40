"""MAVLink 2 messages to and from bytes, with no I/O."""

from typing import Any

from quadgame.errors import InputError
from quadgame.extras import how_to_install

try:
    from pymavlink.dialects.v20 import ardupilotmega as mavlink
except ImportError:
    raise InputError(how_to_install("mavlink", "the driver 'mavlink'")) from None

__all__ = ["Channel", "Message", "mavlink"]

Message = Any  # pymavlink ships no types


class Channel:
    """One end of a link. Call `mav.NAME_send(...)` to queue a message, and `flush` to get the bytes."""

    def __init__(self, system: int, component: int) -> None:
        self.mav = mavlink.MAVLink(self, system, component)
        self.mav.robust_parsing = True
        self._queued = b""

    def write(self, data: bytes) -> None:
        self._queued += data

    def flush(self) -> bytes:
        data, self._queued = self._queued, b""
        return data

    def parse(self, data: bytes) -> list[Message]:
        """The messages that `data` completes. Damaged and unknown ones are left out."""
        return [message for message in self.mav.parse_buffer(data) or () if message.get_msgId() >= 0]
