"""Poses on ROS 2 topics, read over DDS by `cyclonedds`, so that ROS need not be installed."""

import importlib
import os
import time
import zlib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator

from quadgame.drivers.mocap.api import SILENCE_S, Captures, Emulator, MocapSettings, complain
from quadgame.drivers.mocap.frame_builder import FrameBuilder, body_of
from quadgame.errors import InputError
from quadgame.extras import has_extra, require_extra

Topic = Annotated[str, Field(pattern=r"^(/[A-Za-z_]\w*)+$")]
Host = Annotated[str, Field(pattern=r"^[\w.-]+$")]

_MOCK_DOMAINS = range(215, 233)  # their ports lie above those that Linux hands out


class Ros2Settings(MocapSettings):
    topics: dict[str, Topic] = Field(default={"tf": "/tf"}, min_length=1)  # by body
    domain: Annotated[int, Field(ge=0, le=232)] | None = None  # None: ROS_DOMAIN_ID, or else 0
    peers: tuple[Host, ...] = ()  # other computers that publish; with none, only this one is heard
    frame: str | None = None  # on /tf, the room's frame; None takes every transform whose parent has none

    @field_validator("topics", mode="before")
    @classmethod
    def _by_body(cls, topics: Any) -> Any:
        """A list, or text with commas, names each body after its topic."""
        if isinstance(topics, str):
            topics = [topic.strip() for topic in topics.split(",")]
        if not isinstance(topics, list | tuple):
            return topics
        named = {body_of(str(topic)) or "body": topic for topic in topics}
        if len(named) < len(topics):
            raise ValueError("two topics give one name; name the bodies, as in {blue: /a/pose, red: /b/pose}")
        return named

    def prepared(self, base: Path) -> Self:
        require_extra("ros2", "the ros2 source")
        if self.domain is not None:
            return self
        if not (domain := os.environ.get("ROS_DOMAIN_ID") or "0").isdecimal() or int(domain) > 232:
            raise InputError(f"ROS_DOMAIN_ID is '{domain}'; set it, or mocap.domain, to a number up to 232")
        return self.model_copy(update={"domain": int(domain)})

    def mocked(self, folder: Path) -> MocapSettings:
        if not has_extra("ros2"):
            return super().mocked(folder)
        mark = zlib.crc32(bytes(folder))  # keeps two mock sessions apart
        domains = [domain for domain in _MOCK_DOMAINS if domain != self.domain]
        topics = {"tf": f"/mock_{mark}/tf"}
        return Ros2Settings(driver="ros2", topics=topics, domain=domains[mark % len(domains)], synthetic=True)

    def emulator(self, folder: Path) -> Emulator:
        from quadgame.drivers.mocap.emulators.ros2_node import TfPublisher

        return TfPublisher(self.domain or 0, self.topics["tf"])

    def load_client(self) -> None:
        importlib.import_module("quadgame.drivers.mocap.dds")

    def captures(self) -> Captures:
        """DDS finds a publisher again by itself, so this never asks for a reconnection."""
        from quadgame.drivers.mocap import dds

        yield None
        frames, children = FrameBuilder(), set[str]()
        subscriber = dds.Subscriber(self.domain or 0, self.peers, self.topics)
        heard = now = time.perf_counter()
        while True:
            poses = subscriber.receive(max(min(frames.due - now, 0.1), 0.0))
            now = time.perf_counter()
            children.update(name for name, parent, _, _ in poses if parent is not None)
            for name, parent, stamp, pose in poses:
                if parent is None or (parent == self.frame if self.frame else parent not in children):
                    frames.add(now, name, stamp, pose)
            if (capture := frames.take(now)) or now - heard > SILENCE_S:
                heard = now
                if not capture:
                    complain(
                        f"nothing comes on {', '.join(self.topics.values())} in ROS domain {self.domain}: "
                        "check the topics and the domain, and list a publisher's computer in `peers`"
                    )
            yield capture
