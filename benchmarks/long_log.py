"""A one-hour 200 Hz hockey log through `view`, `report` and `export`; and a daemon with a frozen viewer.

Takes about three minutes and 1.5 GB of temporary files. Needs Playwright, and `chromium` on PATH.
An argument gives another length, in minutes.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from quadgame.config.loading import Overrides, load_config
from quadgame.daemon.log_format import SIGNATURE, LogReader, pack_mark, pack_record, sealed
from quadgame.sim.rig_log import logged_rig

QUADGAME = [sys.executable, "-m", "quadgame"]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MINUTES = int(sys.argv[1]) if sys.argv[1:] else 60
# A child's peak memory counts its parent's at the fork, so a small process stands between.
METER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
)


def write_hour(path):
    """One simulated minute, which ends in a fault, over and over."""
    config = load_config("hockey", Overrides({"blue": "scripted", "red": "scripted"}))
    with logged_rig(config, Path("minute.qglog")) as rig:
        rig.start()
        rig.run(59.8 - rig.now)
        rig.order("estop")
        rig.run(0.1)
        rig.order("reset")
        rig.run(0.095)
    reader = LogReader(Path("minute.qglog"))
    records = list(reader)
    with path.open("wb") as file:
        file.write(SIGNATURE + sealed(pack_mark("start", reader.header)))
        for minute in range(MINUTES):
            file.writelines(sealed(pack_record(record.time + 60 * minute, *record[1:])) for record in records)
        file.write(sealed(pack_mark("end", reader.summary)))
    return MINUTES * len(records)


def measure(name, command, out=None):
    began = time.monotonic()
    cpu_s, peak_kb = subprocess.check_output([sys.executable, "-c", METER, *command]).split()
    wall_s = time.monotonic() - began
    size = f"{Path(out).stat().st_size / 1e6:.1f}" if out else ""
    print(f"| {name} | {wall_s:.1f} | {float(cpu_s):.1f} | {int(peak_kb) / 1e3:.0f} | {size} |")


def first_picture(page):
    began = time.monotonic()
    with subprocess.Popen([*QUADGAME, "view", "hour.qglog"], stdout=subprocess.PIPE, text=True) as viewer:
        try:
            page.goto(viewer.stdout.readline().strip())
            page.locator("#clock", has_text=re.compile(r"frame \d")).wait_for()
            print(f"| `view`, first picture | {time.monotonic() - began:.1f} | | | |")
        finally:
            viewer.kill()


def stall(pid):
    """A viewer that takes no more records is the worst that any client could make of it."""
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        if "viewer" in Path(f"/proc/{child}/cmdline").read_text():
            os.kill(int(child), signal.SIGSTOP)


def deadlines(page, watcher):
    command = [*QUADGAME, "run", "hockey", "--mock", "--blue", "scripted", "--duration", "10", "--json"]
    command += ["--view"] * (watcher != "nobody")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as daemon:
        if watcher != "nobody":
            page.goto(next(line for line in daemon.stderr if line.startswith("viewer: ")).split()[1])
            page.locator("#state", has_text="playing").wait_for(timeout=120_000)
            stall(daemon.pid)
        summary = json.loads(daemon.communicate()[0])
    figures = (
        summary["ticks"],
        summary["missed_deadlines"],
        summary["late_plans"],
        summary["latency_ms"]["p99"],
    )
    print(f"| {watcher} | {' | '.join(map(str, figures))} |")


def main(browser):
    records = write_hour(Path("hour.qglog"))
    subprocess.run(
        [*QUADGAME, "export", "minute.qglog", "--out", "warm.csv"], check=True, capture_output=True
    )
    print(f"{records:,} records, {Path('hour.qglog').stat().st_size / 1e6:.0f} MB\n")
    print("| command | wall s | CPU s | peak MB | file MB |\n|---|---|---|---|---|")
    peer = (
        "import msgpack\nitems = msgpack.Unpacker(open('hour.qglog', 'rb')); next(items)\n"
        "for _, payload in items: msgpack.unpackb(payload, use_list=False)"
    )
    measure("msgpack alone, keeping nothing", [sys.executable, "-c", peer])
    for command, out in [("report", "hour.html"), ("export", "hour.csv"), ("export", "hour.mcap")]:
        measure(f"`{command}` {out}", [*QUADGAME, command, "hour.qglog", "--out", out], out)
    first_picture(page := browser.new_page())
    page.goto(Path("hour.html").absolute().as_uri())
    page.locator("#events .fault").first.wait_for()
    print(f"\nThe report lists {page.locator('#events .fault').count()} of {MINUTES} faults.\n")
    print("| watching | ticks | missed deadlines | late plans | p99 ms |\n|---|---|---|---|---|")
    for watcher in ("nobody", "a frozen viewer"):
        deadlines(page, watcher)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="qg-") as folder, sync_playwright() as playwright:
        os.chdir(folder)
        os.environ.update(QUADGAME_RUNTIME_DIR=folder, DISPLAY="", WAYLAND_DISPLAY="")
        main(playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET))
