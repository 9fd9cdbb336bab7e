"""A stock and a plugin server that take turns, and the CPU that each one's HTTP process spends."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil

from tests.rig.model import model_folder, template
from tests.rig.serve import NO_PLUGINS, Server, stock_flags

ROUNDS = 3


@contextmanager
def stock_and_plugin():
    stock, plugin = (
        Server(model_folder(template("4.7")), stock_flags(), env=env) for env in (NO_PLUGINS, {})
    )
    with stock, plugin:
        yield stock, plugin


def seconds_per_request(servers, send, requests):
    """Each server's best round, eight requests at a time. `send(server, number)` checks its own reply."""

    def one_round(server, first):
        cpu = psutil.Process(server.process.pid).cpu_times
        started = sum(cpu()[:2])
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda number: send(server, number), range(first, first + requests)))
        return (sum(cpu()[:2]) - started) / requests

    rounds = [[one_round(server, index * requests) for server in servers] for index in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]
