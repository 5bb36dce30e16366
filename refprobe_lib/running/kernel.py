"""A Jupyter kernel that is this very Python, whatever kernelspecs are installed."""

import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager

from refprobe_lib.running import reads

LONGEST_SOCKET_PATH = 90
_running: set[Any] = set()


@contextmanager
def manager_class(environment: Mapping[str, str]) -> Iterator[type]:
    """A class for nbclient to start the kernel with. `environment` is added to this one's."""
    spec = KernelSpec(
        # Its own log would add a traceback to each Ctrl-C. A cell's errors and stderr do not go there.
        argv=[
            sys.executable,
            "-m",
            "ipykernel_launcher",
            "-f",
            "{connection_file}",
            "--log-level=CRITICAL",
            f"--ext={reads.__name__}",
        ],
        language="python",
        env={name: value.replace("$", "$$") for name, value in environment.items()},
    )
    started: list[Any] = []

    class Manager(AsyncKernelManager):
        kernel_spec = spec

        def __init__(self, **options: Any) -> None:
            super().__init__(**options)
            # Sockets in a private folder: others on the machine cannot listen in, and no ports can clash.
            if os.name == "posix" and len(folder) < LONGEST_SOCKET_PATH:
                self.transport, self.ip = "ipc", str(Path(folder, "kernel"))
            started.append(self)
            _running.add(self)

    with tempfile.TemporaryDirectory(prefix="refprobe-") as folder:
        try:
            yield Manager
        finally:
            _running.difference_update(started)


def stop_all() -> None:
    """End the kernels that this process's threads are waiting on."""
    for manager in list(_running):
        if process := getattr(manager.provisioner, "process", None):
            process.kill()
