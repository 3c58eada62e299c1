"""Server and game processes. As a script, exports a server's .proto files to a folder."""

import os
import queue
import re
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path

CALLERS = Path(__file__).parent.parent
SERVICE_CONFIG = CALLERS / "service_config.json"
BUILD = Path(os.environ["BUILD"])
# Far longer than a real tick, so that a busy machine fails no test.
TICK_MS = int(os.environ.get("TICK_MS", "30000"))
PATIENCE_SECONDS = 60
# Connections come from 127.0.0.1, so none takes a port here while its replica restarts.
FREE_PORT = "127.0.0.2:0"


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Process:
    """A child whose output is read by line. Leaving its `with` block kills it."""

    def __init__(self, command, **options):
        self.child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options
        )
        self._lines = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.child.stdout:
            self._lines.put(line.rstrip())
        self._lines.put(None)

    def line(self):
        line = self._lines.get(timeout=PATIENCE_SECONDS)
        assert line is not None, f"{self.child.args} exited with {self.child.wait()}"
        print(line)
        return line

    def freeze(self):
        self.child.send_signal(signal.SIGSTOP)
        os.waitpid(self.child.pid, os.WUNTRACED)

    def thaw(self):
        self.child.send_signal(signal.SIGCONT)

    def kill(self):
        self.child.kill()
        self.child.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Replica(Process):
    def __init__(self, listen=FREE_PORT, **settings):
        settings |= {"listen": listen, "admin_listen": "127.0.0.1:0"}
        variables = {f"ACTORPOOL_{key.upper()}": value for key, value in settings.items()}
        super().__init__([os.environ["SERVER"]], env=variables, stderr=subprocess.STDOUT)

    def ready(self):
        while not (found := re.search(r"listening on (\S+);.* probes on (\S+)", self.line())):
            pass
        self.address, self._admin = found.groups()
        until(lambda: self.metric("ready") == 1)
        return self

    def metric(self, name, *labels):
        """The sum of the series that have these label values."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self._admin}/metrics", timeout=PATIENCE_SECONDS) as reply:
            series = re.findall(rf"^actorpool_{name}(\{{.*\}})? (\S+)", reply.read().decode(), re.M)
        return sum(float(n) for has, n in series if all(f'"{it}"' in has for it in labels))

    def calls(self, outcome="OK"):
        """Batches, shares and stream jobs count one each."""
        return self.metric("calls_total", "FindPath", outcome)

    def paths_planned(self):
        return self.metric("items_total", "FindPath", "OK")


def target(replicas):
    return "ipv4:" + ",".join(replica.address for replica in replicas)


class Game(Process):
    def __init__(self, language, replicas, tick_ms):
        program = {
            "python": [sys.executable, CALLERS / "python/game.py"],
            "cpp": [BUILD / "cpp/game"],
        }[language]
        arguments = [SERVICE_CONFIG, target(replicas), str(len(replicas)), str(tick_ms)]
        super().__init__(program + arguments)

    def output(self):
        return list(iter(self.line, "ready"))

    def tick(self, command):
        print(command, file=self.child.stdin, flush=True)
        return self.output()


if __name__ == "__main__":
    with Replica(diagnostics="true") as server:
        export = ["grpcurl", "-plaintext", "-proto-out-dir", sys.argv[1]]
        subprocess.run(
            [*export, server.ready().address, "list"], check=True, stdout=subprocess.PIPE
        )
