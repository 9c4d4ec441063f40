"""Writes a rig's events as a session log, and replays those bytes on a second core."""

import tempfile
from pathlib import Path

from quadgame.daemon.core.core import Core
from quadgame.daemon.log_format import SIGNATURE, LogReader, pack_mark, pack_record, sealed
from quadgame.lab.logs import logged_config


class Log:
    def __init__(self, config):
        self._start = SIGNATURE + sealed(pack_mark("start", {"config": config.as_data()}))
        self._payloads = []
        self._core = None

    def append(self, now, event, outputs):
        self._payloads.append(pack_record(now, event, outputs, 0.0))

    def replay(self, share_kept=1.0):
        """Goes on from where the last call ended. Returns what differs. A full disk keeps only a share."""
        payloads, self._payloads = self._payloads, []
        records = b"".join(map(sealed, payloads))
        with tempfile.NamedTemporaryFile(suffix=".qglog") as file:
            file.write(self._start + records[: round(share_kept * len(records))])
            file.flush()
            reader, count = LogReader(Path(file.name)), 0
            self._core = self._core or Core(logged_config(reader))
            for count, ((now, event, _, _), payload) in enumerate(zip(reader, payloads, strict=False), 1):
                if pack_record(now, event, self._core.handle(now, event), 0.0) != payload:
                    return [f"the replay differs at {now:.3f} s, in record {count}"]
        lost = share_kept == 1 and count < len(payloads)
        return [f"the log cannot be read: {reader.damage}"] if reader.damage or lost else []
