import re
import socket
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
from playwright.sync_api import expect

from quadgame.lab.logs import read_log
from tests.running import LENIENT, is_running, quadgame, wait_for


def status_of(url, method, path, **headers):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request(method, path, headers=headers)
    status = connection.getresponse().status
    connection.close()
    return status


def frame_shown(page):
    expect(page.locator("#clock")).to_contain_text(re.compile(r"frame \d"))
    return int(page.inner_text("#clock").split()[-1])


def viewer_url(daemon):
    daemon.until(lambda status: "viewer: " in daemon.stderr)
    return re.search(r"viewer: (\S+)", daemon.stderr)[1]


def test_a_log_is_scrubbed_to_its_fault(page, view, hockey_log):
    log = read_log(hockey_log)
    (fault,) = (mark for mark in log.events if mark.kind == "fault")
    page.goto(view(hockey_log))
    expect(page.locator("#events .fault")).to_be_visible()
    expect(page.locator("#note")).to_have_text("")
    box = page.locator("#timeline").bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + 30)
    page.mouse.up()
    expect(page.locator("#banner")).to_have_text(f"Fault: {fault.text}")
    page.click("#events .fault button")
    frame = int(log.frames["frame"][log.frames["time"] <= fault.time][-1])
    expect(page.locator("#clock")).to_contain_text(f"frame {frame}")
    for _ in range(2):
        page.keyboard.press("ArrowLeft")
    expect(page.locator("#clock")).to_contain_text(f"frame {frame - 2}")
    expect(page.locator("#state")).to_have_text("playing")
    expect(page.locator("#red-score")).to_have_text(str(log.summary["players"]["red"]["goals"]))


def test_a_report_stands_alone_and_shows_a_replay(page, folder, hockey_log):
    assert quadgame("report", hockey_log, "--out", "game.html", "--blue", "scripted").returncode == 0
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "game.html").as_uri())
    page.click("#events .fault button")
    expect(page.locator("#replay-caption")).to_contain_text(
        re.compile(r"scripted: \d\d? %.*still: 100 %", re.S)
    )
    expect(page.locator("#title")).to_contain_text("</script><img src=x>")
    times = [text.split()[0] for text in page.locator("#events li").all_inner_texts()]
    assert page.locator("#events .goal").count() and times == sorted(times, reverse=True)
    assert len(requests) == 1 and not page.locator("img").count()


def test_drones_are_watched_and_stopped_past_stalled_and_foreign_clients(page, run_daemon):
    daemon = run_daemon("quad", "--mock", "--view", "--blue", "hover", "--red", "hover", *LENIENT)
    url = viewer_url(daemon)
    ours, secret = f"http://{urlsplit(url).netloc}", urlsplit(url).path
    stalled = [socket.create_connection(("127.0.0.1", urlsplit(url).port)) for _ in range(8)]
    for client in stalled:
        client.sendall(f"GET {secret} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 300)  # and never reads
    daemon.until_state("starting")
    assert status_of(url, "GET", secret, Host="other.invalid") == 403
    assert status_of(url, "POST", f"{secret}stop", Origin="http://other.invalid") == 403
    assert status_of(url, "POST", f"{secret}stop") == 403
    assert status_of(url, "POST", f"{secret}arm", Origin=ours) == 404
    for method, path in [("GET", "/"), ("POST", "/stop"), ("POST", f"{secret[:-2]}/stop")]:
        assert status_of(url, method, path, Origin=ours) == 403
    page.goto(url)
    first = frame_shown(page)
    wait_for(lambda: frame_shown(page) > first)
    assert daemon.call("status")["state"] in ("starting", "playing")
    page.click("#stop")
    expect(page.locator("#state")).to_have_text(re.compile("landing|stopped"))
    (viewer,) = daemon.children("viewer")
    daemon.process.kill()
    wait_for(lambda: not is_running(viewer))
    for client in stalled:
        client.close()


def test_mouse_and_finger_move_the_red_mallet(page, run_daemon):
    daemon = run_daemon("hockey", "--play", "--blue", "still", "--log", "game.qglog", *LENIENT)
    page.goto(viewer_url(daemon))
    page.click("#start")
    expect(page.locator("#state")).to_have_text("playing")
    frame_shown(page)
    box = page.locator("#stage").bounding_box()
    for act, asked, reached in [
        (page.mouse.move, [0.3, 0.15], [0.3, 0.15]),
        (page.touchscreen.tap, [-0.3, -0.1], [0.035, -0.1]),  # it stays in its half
    ]:
        across, down = page.evaluate("point => stage.pixel(point)", asked)
        act(box["x"] + across, box["y"] + down)
        gap = "([x, y]) => Math.hypot(tape.recent.at(-1).red_x - x, tape.recent.at(-1).red_y - y)"
        wait_for(lambda: page.evaluate(gap, reached) < 0.005)  # noqa: B023
    assert not daemon.finish()["fault"]
    assert np.nanmax(read_log("game.qglog").frames["red_y"]) > 0.14


def test_only_air_hockey_can_be_played(folder):
    result = quadgame("run", "quad", "--play")
    assert result.returncode == 2 and "air hockey" in result.stderr
