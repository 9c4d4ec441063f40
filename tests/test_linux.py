import os
import select
import signal
import subprocess

import pytest

from quadgame.linux import kill_process, memory_file, open_process


def test_a_process_is_watched_and_killed_by_its_descriptor_and_then_is_gone():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        descriptor = open_process(child.pid)
        assert not select.select([descriptor], [], [], 0)[0]
        kill_process(descriptor)
        assert select.select([descriptor], [], [], 60)[0] and child.wait() == -signal.SIGKILL
    with pytest.raises(ProcessLookupError):
        kill_process(descriptor)
    for each in (descriptor, memory_file("test")):
        assert not os.get_inheritable(each)
        os.close(each)
