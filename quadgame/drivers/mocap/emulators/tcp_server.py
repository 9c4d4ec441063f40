"""The listening socket and the clients of an emulated TCP server. No call blocks."""

import contextlib
import socket

MAX_UNSENT_BYTES = 1 << 22  # a client that falls this far behind is dropped


class TcpServer:
    def __init__(self, address: tuple[str, int]) -> None:
        self._listener = socket.create_server(address)
        self._listener.setblocking(False)
        self._unsent: dict[socket.socket, bytearray] = {}

    @property
    def clients(self) -> list[socket.socket]:
        return list(self._unsent)

    def accept(self, greeting: bytes) -> bool:
        """Returns whether a client has joined. Its greeting goes out with the next `exchange`."""
        try:
            client, _ = self._listener.accept()
        except (BlockingIOError, ConnectionError):
            return False
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._unsent[client] = bytearray(greeting)
        return True

    def exchange(self, client: socket.socket, data: bytes) -> bytes:
        """Sends the data, and returns what the client has sent. A client that has gone is dropped."""
        unsent = self._unsent[client]
        unsent += data
        with contextlib.suppress(ConnectionError):
            try:
                del unsent[: client.send(unsent)]
                if received := client.recv(65536):
                    return received
            except BlockingIOError:
                if len(unsent) < MAX_UNSENT_BYTES:
                    return b""
        del self._unsent[client]
        client.close()
        return b""

    def close(self) -> None:
        for connection in (self._listener, *self._unsent):
            connection.close()
