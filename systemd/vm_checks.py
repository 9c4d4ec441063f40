"""What try-in-vm.sh runs inside its machine, as root. Each check begins where the one before it ended."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

from quadgame.configs import shipped_configs
from quadgame.daemon.operator.client import Call, NoDaemonError

CONFIG = Path("/etc/quadgame/config.yaml")
LOGS = Path("/var/lib/quadgame/logs")
LANDED = {"blue": ["landed"], "red": ["landed"]}
AS_MEMBER = "setpriv --reuid member --regid member --init-groups"
AS_NOBODY = "setpriv --reuid nobody --regid nogroup --clear-groups"

PLANNERS = """
import numba, os, serial, zmq

class Spin:
    def __init__(self, rules, rng):
        self.calls = 0
        assert numba.njit(lambda number: number + 1)(1) == 2
        serial.Serial("/dev/ttyS1", exclusive=True).close()
        serial.Serial(os.ttyname(os.openpty()[1])).close()
        zmq.Context().socket(zmq.PUB).bind("tcp://lo:*")

    def plan(self, state, budget):
        self.calls += 1
        while self.calls > 12:
            pass
        return 8
"""

RECORDING = "time,blue_x,blue_y,blue_z\n" + "".join(f"{row / 50},1,1,0\n" for row in range(50))

FOLLOW_LIVE = """
import zmq
stream = zmq.Context().socket(zmq.SUB)
stream.subscribe(b"")
stream.connect("ipc:///run/quadgame/control.sock.live")
assert stream.poll(10_000)
"""


def shell(command, status=0):
    result = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == status, f"`{command}` exited with {result.returncode}: {result.stdout}"
    return result.stdout.strip()


def unit(name):
    return shell(f"systemctl show quadgame --value --property {name}")


def until(condition, patience_s=90):
    give_up_at = time.monotonic() + patience_s
    while time.monotonic() < give_up_at:
        with contextlib.suppress(NoDaemonError, KeyError):  # between two daemons
            if value := condition():
                return value
        time.sleep(0.5)
    raise AssertionError("waited in vain")


def call(command="status"):
    return Call(Path("/run/quadgame/control.sock"), command, 10).reply()


def take_off():
    until(lambda: call()["refusals"] == [])
    shell(f"{AS_MEMBER} quadgame arm")
    until(lambda: call()["state"] != "starting")
    assert call()["state"] == "playing", call()


def journal():
    return shell("journalctl --sync; journalctl --unit quadgame --output cat")


def processes():
    """Module, id, real-time priorities of its threads, locked MB and resident MB."""
    for pid in Path("/sys/fs/cgroup/system.slice/quadgame.service/cgroup.procs").read_text().split():
        folder = Path("/proc", pid)
        words = (folder / "cmdline").read_text().split("\0")
        priorities = {os.sched_getparam(int(task.name)).sched_priority for task in folder.glob("task/*")}
        sizes = dict(line.split()[:2] for line in (folder / "smaps_rollup").read_text().splitlines())
        module = words[words.index("-m") + 1].rpartition(".")[2] if "-m" in words else words[0]
        yield module, int(pid), priorities, int(sizes["Locked:"]) >> 10, int(sizes["Rss:"]) >> 10


def newest_log():
    return max(LOGS.iterdir(), key=lambda path: path.stat().st_mtime)


def flights():
    """How the emulator saw them end, from the summary in the guardian's log."""
    from quadgame.daemon.log_format import LogReader

    reader = LogReader(newest_log())
    for _ in reader:
        pass
    assert not reader.summary["emulator"]["offences"], reader.summary
    return {side: list(endings) for side, endings in reader.summary["emulator"]["flights"].items()}


def configure(red="hover", mock="true", mocap=None, first=Path("/first.yaml")):
    """The first configuration, made lighter: an emulated processor is slow."""
    text = re.sub(r"(?m)^mock: \w+", f"mock: {mock}", first.read_text())
    if mocap:
        text = re.sub(r"(?m)^mocap:.*(\n .*)*", lambda _: f"mocap: {json.dumps(mocap)}", text)
    names = iter(("hover", red))
    text = re.sub(r"planner: {.*}", lambda _: f"planner: {{name: {next(names)}}}", text)
    CONFIG.write_text(text + "emulator: {rate_hz: 50}\n")


def check_install():
    assert "only root" in shell(f"{AS_NOBODY} quadgame install-service", 2)
    shell("ln -s /opt/quadgame /home/venv")
    assert "hides /home" in shell("/home/venv/bin/python -m quadgame install-service", 2)
    assert not CONFIG.exists()
    shell("umask 077; quadgame install-service; useradd --groups quadgame member")
    shell(f"cp {CONFIG} /first.yaml")
    assert "created" not in shell("quadgame install-service")
    assert shell("systemd-analyze verify quadgame.service") == ""
    return shell("id quadgame")


def check_bad_configuration():
    CONFIG.write_text("game: qaud\n")
    shell("systemctl start quadgame", 1)
    time.sleep(10)
    assert (unit("ActiveState"), unit("ExecMainStatus"), unit("NRestarts")) == ("failed", "2", "0")
    assert journal().count("did you mean 'quad'") == 1


def check_security():
    return shell("systemd-analyze security --threshold 30 quadgame").splitlines()[-1]


def check_start():
    configure()
    shell("systemctl enable --now quadgame")
    until(lambda: call()["refusals"] == [])
    assert (call()["state"], unit("NRestarts")) == ("idle", "0")
    assert not LOGS.exists()
    assert "idle" in shell(f"{AS_MEMBER} quadgame status")
    assert "join the daemon's group" in shell(f"{AS_NOBODY} quadgame arm", 1)
    shell(f"{AS_MEMBER} python -c {shlex.quote(FOLLOW_LIVE)}")  # as `quadgame view` does
    assert any(json.loads(line)["event"] == "ready" for line in journal().splitlines() if line[:1] == "{")
    assert unit("StatusText").startswith("idle | blue hover")
    return shell("systemctl status quadgame")


def check_priority_and_memory():
    found = list(processes())
    # The one ordinary thread of the daemon starts its children.
    wanted = {"quadgame": {40, 0}, "guardian_main": {41}, "mock_main": {40}, "worker_main": {0}}
    wanted["/bin/sh"] = {0}  # it ends what a worker leaves running
    assert {module: priorities for module, _, priorities, _, _ in found} == wanted, found
    for module, _, _, locked_mb, _ in found:
        assert (locked_mb > 0) == (wanted[module] != {0}), found
    return "\n".join("{}: priority {}, {} MB locked of {}".format(row[0], *row[2:]) for row in found)


def check_bad_reload_in_flight():
    take_off()
    configure(red="gredy")
    shell("systemctl reload quadgame", 1)
    assert "did you mean 'greedy'" in journal()
    configure()
    assert (call()["state"], unit("ActiveState")) == ("playing", "active")


def survive(number):
    assert call()["state"] == "playing"
    daemon, began = unit("MainPID"), time.monotonic()
    os.kill(int(daemon), number)
    until(lambda: call()["guardian"] == "in control")
    assert unit("ActiveState") == "deactivating"
    until(lambda: unit("MainPID") not in ("0", daemon))
    seconds = time.monotonic() - began
    assert newest_log().stem.endswith("guardian")
    assert flights() == LANDED
    until(lambda: call()["refusals"] == [])
    time.sleep(1)
    assert call()["state"] == "idle"
    return f"landed and restarted in {seconds:.1f} s"


def check_sigstop_in_flight():
    return survive(signal.SIGSTOP)


def check_good_reload_in_flight():
    take_off()
    configure(red="greedy")
    shell("systemctl reload quadgame")
    until(lambda: "red greedy" in unit("StatusText"))
    configure()
    return unit("StatusText")


def check_sigkill_in_flight():
    return survive(signal.SIGKILL)


def check_spinning_planner():
    """Under the hardening it also compiles, opens a serial port and a pty, and finds a network interface."""
    CONFIG.with_name("mine.py").write_text(PLANNERS)
    configure(red="mine.py:Spin")
    take_off()
    shell("systemctl reload quadgame")
    until(lambda: call()["players"]["red"]["planner_failures"])
    status = call()
    assert (status["missed_deadlines"], unit("ActiveState")) == (0, "active"), status
    return f"{status['state']}; pose to command, ms: {status['latency_ms']}"


def check_stop_lands_first():
    assert call()["state"] in ("playing", "holding")
    began = time.monotonic()
    shell("systemctl stop quadgame")
    seconds = time.monotonic() - began
    summary = json.loads([line for line in journal().splitlines() if '"flights"' in line][-1])
    assert summary["emulator"]["flights"] == LANDED
    assert (unit("ActiveState"), unit("Result")) == ("inactive", "success")
    shell(f"{AS_MEMBER} cat {newest_log()} >/dev/null")
    return f"in {seconds:.1f} s"


def check_no_mocap():
    """A lab whose cameras are off is no reason for the watchdog to restart anything."""
    configure(mock="false")
    shell("systemctl restart quadgame")
    time.sleep(10)
    assert (unit("ActiveState"), unit("NRestarts")) == ("active", "0")
    assert "no pose frames arrive" in unit("StatusText")
    return unit("StatusText")


def check_frozen_while_idle():
    daemon = unit("MainPID")
    os.kill(int(daemon), signal.SIGSTOP)
    until(lambda: unit("MainPID") not in ("0", daemon))
    assert "Watchdog timeout" in journal()


def check_watchdog_signal_in_flight():
    """systemd's watchdog aborts the whole unit, though in flight the guardian is normally quicker."""
    configure()
    shell("systemctl restart quadgame")
    take_off()
    before = newest_log()
    shell("systemctl kill --signal ABRT quadgame")
    until(lambda: newest_log() != before and unit("ActiveState") != "deactivating")
    assert flights() == LANDED


def check_bridge_with_a_key():
    Path("/tmp/still.csv").write_text(RECORDING)
    command = "quadgame bridge file /tmp/still.csv --set loop=true --set units=m --key /tmp/bridge.key"
    with subprocess.Popen(f"{AS_MEMBER} {command}".split(), stdout=subprocess.PIPE, text=True) as bridge:
        try:
            key = bridge.stdout.readline().split("'")[1]
            configure(mock="false", mocap={"driver": "zmq", "server_key": key})
            shell("systemctl restart quadgame")
            until(lambda: "the poses are synthetic" in str(call()["refusals"]))
        finally:
            bridge.terminate()


def check_sigkill_with_helper_processes():
    """The guardian lands by a mocap bridge and through cflib's process, which systemd has told to end."""
    configure(mocap={"driver": "vrpn"}, first=shipped_configs()["lab-crazyflie"])
    shell("systemctl restart quadgame")
    take_off()
    assert {"supervisor", "reader", "process_main"} <= {module for module, *_ in processes()}
    return survive(signal.SIGKILL)


def main():
    if not Path("/vm_checks.py").exists():
        sys.exit("this changes the system that it runs on; start it through try-in-vm.sh")
    failed = []
    for name in sys.argv[1:] or [name for name in globals() if name.startswith("check_")]:
        try:
            print("ok    ", name, globals()[name]() or "")
        except Exception:
            failed.append(name)
            print("FAILED", name, traceback.format_exc(), *journal().splitlines()[-25:], sep="\n")
    print(f"failed: {failed}" if failed else "all checks passed")


if __name__ == "__main__":
    main()
