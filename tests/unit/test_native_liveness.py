"""Whether native's process 1 is alive, which execs three times as it starts."""

import os
import subprocess

from ansible_collections.cvm.lab.plugins.module_utils.guests import native


def test_a_process_lives_through_its_execs_and_not_past_its_exit():
    again = 'exec sh -c "$0" "$0"'
    with subprocess.Popen(["sh", "-c", again, again]) as process:
        try:
            assert all(native._has_memory(process.pid) for _ in range(20000))
        finally:
            process.kill()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert not native._has_memory(process.pid)
