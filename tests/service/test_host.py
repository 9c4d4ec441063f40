import contextlib
import json
import os
import re
import resource
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from quadgame.daemon.processes.host import Systemd
from tests.running import LENIENT, PATIENCE_S

CAP_IPC_LOCK = 14
LOCK_AND_MAP = """
import mmap, resource, sys
from quadgame.daemon.processes.host import raise_priority
resource.getrlimit = lambda _: (int(sys.argv[1]),) * 2  # few containers may raise the real one
raise_priority()
untouched = mmap.mmap(-1, 256 << 20, mmap.MAP_PRIVATE)
print(open("/proc/self/status").read())
"""


@contextlib.contextmanager
def listening(address):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(address)
        listener.settimeout(PATIENCE_S)
        yield listener


def heard(listener):
    return dict(field.split("=", 1) for field in listener.recv(4096).decode().splitlines())


def heard_until(listener, name):
    while name not in (fields := heard(listener)):
        pass
    return fields


def test_the_daemon_speaks_the_notify_protocol_and_logs_json(run_daemon, folder):
    environment = os.environ | {"NOTIFY_SOCKET": str(folder / "notify"), "JOURNAL_STREAM": "1:1"}
    arguments = ("quad", "--set", "mock=true", "--blue", "hover", "--red", "hover", "--log-per-game")
    with listening(environment["NOTIFY_SOCKET"]) as listener:
        daemon = run_daemon(*arguments, *LENIENT, env=environment)
        assert heard_until(listener, "READY")["READY"] == "1"
        assert not any("planner" in reason for reason in daemon.call("status")["refusals"])
        for _ in range(3):
            fields = heard_until(listener, "WATCHDOG")
            assert fields["WATCHDOG"] == "1"
            assert fields["STATUS"].startswith("idle | ")
        daemon.process.terminate()
        assert heard_until(listener, "STOPPING")["STOPPING"] == "1"
        daemon.finish(None)
    assert daemon.process.returncode == 0
    assert "ready" in [json.loads(line)["event"] for line in daemon.stderr.splitlines()]
    assert not (folder / "logs").exists()


def test_what_systemd_did_not_take_is_sent_again_once(folder, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{folder}")
    systemd = Systemd()
    assert "NOTIFY_SOCKET" not in os.environ
    systemd.notify("READY=1", "STATUS=old")
    with listening(f"\0{folder}") as listener:
        for _ in range(2000):  # far more than the socket queues, and none may block
            systemd.notify("STATUS=new")
        assert heard(listener) == {"READY": "1", "STATUS": "new"}
        assert heard(listener) == {"STATUS": "new"}


def may_lock_any_amount():
    capabilities = re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[1]
    return int(capabilities, 16) >> CAP_IPC_LOCK & 1


def sizes_in_mb_under(limit):
    result = subprocess.run([sys.executable, "-c", LOCK_AND_MAP, str(limit)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    rows = (line.split() for line in result.stdout.splitlines() if line.startswith("Vm"))
    return {name: int(size) / 1024 for name, size, _ in rows}


def test_nothing_is_locked_under_a_limit_that_allocations_could_reach():
    assert sizes_in_mb_under(8 << 20)["VmLck:"] == 0


@pytest.mark.skipif(not may_lock_any_amount(), reason="needs CAP_IPC_LOCK")
def test_locking_loads_no_page_that_is_not_used():
    sizes = sizes_in_mb_under(resource.RLIM_INFINITY)
    assert sizes["VmLck:"] > 256
    assert sizes["VmRSS:"] < 128
