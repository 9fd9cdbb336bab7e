"""Keeping the clients from the network and from the user's keys. They reach for both by default."""

import os
import shutil
import subprocess
import sys

import psutil

# The namespace of processes ends whatever a client leaves running, also when a run is interrupted.
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
WITH_LOOPBACK = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def isolated(*command):
    """`command`, in a new network that has only loopback."""
    return [*UNSHARE, *WITH_LOOPBACK, *command]


def bare_environment(home):
    """Of the user's environment, only the path to programs is passed on."""
    return {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}


def has_only_loopback():
    return [name for name, interface in psutil.net_if_stats().items() if interface.isup] == ["lo"]


def missing_requirement():
    """Why this machine cannot run the clients in isolation, or None if it can."""
    for program in ("node", "npm", "unshare", "ip"):
        if not shutil.which(program):
            return f"needs `{program}` on the PATH"
    trial = subprocess.run(isolated(sys.executable, "-c", ""), capture_output=True, text=True)
    return f"needs user and network namespaces: {trial.stderr.strip()}" if trial.returncode else None
