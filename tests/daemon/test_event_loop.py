import asyncio
import socket

from quadgame.daemon.event_loop import EventLoop


def test_an_urgent_reader_runs_first_and_its_error_reaches_the_handler():
    async def scenario(ordinary, urgent):
        loop, calls = asyncio.get_running_loop(), []

        def fail():
            calls.append(urgent.recv(9))
            raise ValueError("broken")

        loop.set_exception_handler(lambda _, context: calls.append(str(context["exception"])))
        loop.add_reader(ordinary, lambda: calls.append(ordinary.recv(9)))
        loop.add_urgent_reader(urgent.fileno(), fail)
        ordinary.send(b"urgent")
        urgent.send(b"ordinary")
        await asyncio.sleep(0.001)
        return calls

    one, other = socket.socketpair()
    with one, other, asyncio.Runner(loop_factory=EventLoop) as runner:
        assert runner.run(scenario(one, other)) == [b"urgent", "broken", b"ordinary"]
