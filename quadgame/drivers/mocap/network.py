"""Addresses and sockets, as the sources share them."""

import re
import select
import socket
from ipaddress import ip_address
from pathlib import Path

from pydantic import AfterValidator

ADDRESS = re.compile(r"(?:(?:tcp|udp)://)?([\w.-]+)(?::(\d{1,5}))?", re.ASCII)
MAX_DATAGRAM_BYTES = 65535
MAX_READ_BYTES = 1 << 17
MAX_DRAIN = 4096  # datagrams at a time, so that a flood cannot keep the reader in here


def with_port(address: str, default_port: int) -> str:
    """`address` as host:port. Raises ValueError if it is neither that nor a host."""
    match = ADDRESS.fullmatch(address)
    if not match or not 0 < (port := int(match[2] or default_port)) < 65536:
        raise ValueError(
            f"write a host name or IPv4 address, and perhaps a port, as in 127.0.0.1:{default_port}"
        )
    if not all(0 < len(label) < 64 for label in match[1].split(".")):
        raise ValueError(f"'{match[1]}' is no host name or IPv4 address")
    return f"{match[1]}:{port}"


def usual_port(port: int) -> AfterValidator:
    """Annotates a setting that is an address, and completes it with this port."""
    return AfterValidator(lambda address: with_port(address, port))


def split(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host, int(port)


def is_loopback(host: str) -> bool:
    """Whether only this computer can reach it. No name is looked up."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def free_address(kind: socket.SocketKind) -> str:
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def mock_address(folder: Path, kind: socket.SocketKind) -> str:
    """A free address, noted in `folder` so that the daemon and the mock process agree on it."""
    note = folder / "mocap-address"
    if note.exists():
        return note.read_text()
    address = free_address(kind)
    if folder.exists():  # a simulation has none, and opens nothing
        note.write_text(address)
    return address


def receive(sockets: list[socket.socket], timeout_s: float, peer: str | None) -> list[bytes]:
    """Wait for a datagram, then take all that wait. The sockets are non-blocking; `peer` is an IP address."""
    datagrams = []
    for ready in select.select(sockets, [], [], timeout_s)[0]:
        for _ in range(MAX_DRAIN):
            try:
                data, (sender, _) = ready.recvfrom(MAX_DATAGRAM_BYTES)
            except BlockingIOError:
                break
            if peer in (None, sender):
                datagrams.append(data)
    return datagrams


def connect(address: str, timeout_s: float) -> socket.socket:
    """A non-blocking TCP connection with no send delay. Raises OSError."""
    connection = socket.create_connection(split(address), timeout_s)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setblocking(False)
    return connection


def receive_stream(connection: socket.socket, timeout_s: float) -> bytes:
    """Wait for bytes, then take all that wait. Raises ConnectionError once the peer has closed."""
    if not select.select([connection], [], [], timeout_s)[0]:
        return b""
    if not (data := connection.recv(MAX_READ_BYTES)):
        raise ConnectionError("it closed the connection")
    return data
