"""The page of a running daemon, in a browser."""

import re
import socket
import webbrowser
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
from playwright.sync_api import expect

from quadgame.config.loading import load_config
from quadgame.daemon.operator.commands import OperatorCommands
from quadgame.daemon.operator.status_text import status_report
from quadgame.lab.logs import read_log
from quadgame.lab.pages import serving
from tests.running import LENIENT, UNGUARDED, is_running, quadgame, wait_for

HOVERING = ("quad", "--mock", "--blue", "hover", "--red", "hover", *LENIENT)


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


def test_drones_are_watched_and_stopped_past_stalled_and_foreign_clients(page, run_daemon):
    daemon = run_daemon(*HOVERING, "--view")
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
    page.keyboard.press("Space")
    expect(page.locator("#state")).to_have_text(re.compile("landing|stopped"))
    (viewer,) = daemon.children("lab.viewer")
    daemon.process.kill()
    wait_for(lambda: not is_running(viewer))
    for client in stalled:
        client.close()


def test_a_visitor_starts_plays_by_mouse_and_finger_wins_and_starts_again(page, run_daemon):
    daemon = run_daemon(
        "hockey-demo", "--play", "--blue", "still", "--set", "rules.rest_s=0", *LENIENT, *UNGUARDED
    )
    page.goto(viewer_url(daemon))
    status = daemon.until(lambda status: not status["refusals"])
    assert (status["state"], status["arm_pending"]) == ("idle", False)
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
    log = daemon.call("score red 5")["log"]
    expect(page.locator("#banner")).to_contain_text("You win")
    expect(page.locator("#advice")).to_contain_text("the next game")
    page.keyboard.press("Enter")
    expect(page.locator("#state")).to_have_text("playing")
    expect(page.locator("#events .state", has_text="playing")).to_have_count(2)
    assert not page.locator("#events .reload").count()
    assert not daemon.finish()["fault"]
    assert np.nanmax(read_log(log).frames["red_y"]) > 0.14


def test_only_air_hockey_can_be_played(folder):
    result = quadgame("run", "quad", "--play")
    assert result.returncode == 2 and "air hockey" in result.stderr


def test_the_present_shows_through_a_freeze_a_kill_and_another_game(page, view, run_daemon):
    daemon = run_daemon(*HOVERING)
    daemon.until_state("playing")
    page.goto(view() + "#projector")
    state = page.locator("#state")
    expect(page.locator("#events .state", has_text="starting")).to_have_count(1)  # from before the viewer
    frame_shown(page)
    page.keyboard.press("k")
    expect(page.locator("#past")).to_be_visible()
    daemon.call("pause")
    expect(state).to_have_text("holding")
    expect(page.locator("#advice")).to_contain_text("quadgame resume")
    page.keyboard.press("End")

    daemon.children()
    daemon.process.kill()
    expect(page.locator("#banner")).to_contain_text("the daemon died; the guardian has taken over")
    expect(page.locator("#blue-card")).to_contain_text(re.compile("mode *land"))
    expect(state).to_have_text("no daemon")
    assert page.evaluate("tape.recent.at(-1).blue_z") < 0.15
    page.click("#stop")
    expect(page.locator("#alert")).to_contain_text("Stop failed: no daemon answers")

    daemon = run_daemon("hockey", "--mock", "--blue", "still", "--red", "still", *LENIENT)
    expect(page.locator("#title")).to_contain_text("hockey")
    expect(state).to_have_text("playing")
    expect(page.locator("body")).to_have_class("projector")
    page.keyboard.press("k")
    assert "`quadgame reset`" in status_report(daemon.call("estop"))
    expect(state).to_have_text("fault")
    expect(page.locator("#advice")).to_contain_text("quadgame reset")
    assert not page.locator("#events .reload").count() and page.is_hidden("#start")
    view.processes[0].kill()
    expect(state).to_have_text("not live")


def test_the_page_cannot_start_real_robots():
    arming = SimpleNamespace(control=None, workers=None, pending=False)
    commands = OperatorCommands(load_config("hockey"), None, arming, realtime=False)
    assert "only from the terminal" in commands.start_emulated()[0] and not arming.pending


def test_the_browsers_command_line_holds_no_secret_and_works_once(monkeypatch):
    opened = []
    monkeypatch.setenv("DISPLAY", ":none")
    monkeypatch.setattr(webbrowser, "open", opened.append)
    with serving(lambda *_: "page", 0) as server:
        server.open_browser()
        (url,) = wait_for(lambda: opened)
        assert server.secret not in url
        assert [status_of(url, "GET", urlsplit(url).path) for _ in range(2)] == [303, 403]
