"""`run --view`: a viewer in a process of its own, which ends with the daemon or its guardian."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from quadgame.child_process import python_module
from quadgame.daemon.operator.client import Call, NoDaemonError

_LOOK_EVERY_S = 0.5


@contextlib.contextmanager
def viewer_for(socket: Path) -> Iterator[None]:
    """Enter it before the daemon takes real-time priority. A session of its own lets it show the landing."""
    argv = [*python_module(__name__), str(socket)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=sys.stderr, start_new_session=True) as viewer:
        try:
            yield
        finally:
            viewer.kill()


def main() -> None:
    threading.Thread(target=_end_with_daemon, args=[Path(sys.argv[1])], daemon=True).start()
    from quadgame.lab.viewer.live import Live
    from quadgame.lab.viewer.server import serving, show

    while True:
        with contextlib.suppress(NoDaemonError), serving(source := Live([Path(sys.argv[1])]), 0) as server:
            print(f"\nviewer: {server.url}", flush=True)
            show(server, source)
        time.sleep(0.2)


def _end_with_daemon(socket: Path) -> None:
    os.read(0, 1)  # returns once the daemon's end of the pipe has closed, however it died
    with contextlib.suppress(NoDaemonError):
        while Call(socket, "status", 2.0).reply().get("guardian") == "in control":
            time.sleep(_LOOK_EVERY_S)
    os._exit(0)


if __name__ == "__main__":
    main()
