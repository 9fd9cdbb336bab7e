from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from glm_plugin.cli.common import AsJson, excerpt, reported_errors
from glm_plugin.cli.verify.address import Address
from glm_plugin.cli.verify.apis import APIS
from glm_plugin.cli.verify.apis.base import ApiName
from glm_plugin.cli.verify.client import Client
from glm_plugin.cli.verify.connection import Connection
from glm_plugin.cli.verify.display import show
from glm_plugin.cli.verify.judge import Verdict, judge
from glm_plugin.cli.verify.probes import Probe, built_in_probes, replayed_probes
from glm_plugin.cli.verify.report import Report, ServerReport, summarise


def verify(
    url: Annotated[str, typer.Argument(help="An OpenAI-compatible server, such as http://localhost:8000.")],
    compare: Annotated[
        str | None, typer.Option(help="A second server, to show side by side.", metavar="URL")
    ] = None,
    samples: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, help="Times to send each request: 10, or 1 with --requests."),
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=1024, help="Requests in flight.")] = 8,
    requests: Annotated[
        Path | None,
        typer.Option(help="Replay your own requests, one per line, instead.", metavar="FILE"),
    ] = None,
    api: Annotated[
        list[ApiName] | None, typer.Option(help="Probe only this API. Repeat it for several.")
    ] = None,
    api_key: Annotated[
        str | None, typer.Option(envvar="GLM_PLUGIN_API_KEY", help="The first server's key. Never printed.")
    ] = None,
    compare_api_key: Annotated[
        str | None, typer.Option(envvar="GLM_PLUGIN_COMPARE_API_KEY", help="The second server's key.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="By default, the first that the server lists.")] = None,
    max_tokens: Annotated[int, typer.Option(min=1, help="For requests that set none.")] = 8192,
    min_rate: Annotated[
        float, typer.Option(min=0, max=1, help="The share of right replies that passes.")
    ] = 0.95,
    timeout: Annotated[
        float,
        typer.Option(min=0.1, max=86_400, help="Seconds of silence, or of HTTP 429, that fail a request."),
    ] = 600,
    as_json: AsJson = False,
) -> None:
    """Probe a running server's tool calls. Exits 0 if all is well, 1 if a check fails, 2 if it cannot run.

    Example: glm-plugin verify http://localhost:8000 --samples 20 --compare http://localhost:8001
    """
    apis = [each for name, each in APIS.items() if not api or name in api]
    # An API that the user asks for, by name or with a request, fails where it is missing.
    optional_apis = [] if api or requests else [APIS[ApiName.RESPONSES], APIS[ApiName.MESSAGES]]
    targets = [(url, api_key, "--api-key")]
    if compare:
        targets.append((compare, compare_api_key, "--compare-api-key"))
    with ExitStack() as connections:
        with reported_errors(as_json):
            probes = replayed_probes(requests, apis) if requests else built_in_probes(apis)
            clients = []
            for target, key, key_option in targets:
                address = Address(target, key)
                connection = connections.enter_context(closing(Connection(address, timeout)))
                clients.append(Client(address, connection, model, key_option))
        probes *= samples or (1 if requests else 10)
        servers = []
        for client in clients:
            skipped = {str(each.name): why for each in optional_apis if (why := client.why_lacks(each))}
            served = [probe for probe in probes if probe.api.name not in skipped]
            servers.append(_report(client, skipped, _run(client, served, concurrency, max_tokens), min_rate))
    report = Report(ok=all(server.ok for server in servers), servers=servers)
    if as_json:
        typer.echo(report.model_dump_json(indent=2))
    else:
        show(report)
    raise typer.Exit(0 if report.ok else 1)


def _run(client: Client, probes: list[Probe], concurrency: int, max_tokens: int) -> dict[str, list[Verdict]]:
    def send(probe: Probe) -> Verdict:
        request, limit_fields = probe.request, probe.api.limit_fields
        if all(request.get(field) is None for field in limit_fields):
            request = {**request, limit_fields[0]: max_tokens}
        return judge(probe, *client.complete(probe.api, request), client.address.scrubbed)

    verdicts: dict[str, list[Verdict]] = {}
    pool = ThreadPoolExecutor(concurrency)
    try:
        results = zip(probes, pool.map(send, probes), strict=True)
        for probe, verdict in track(results, "Probing", total=len(probes), console=Console(stderr=True)):
            verdicts.setdefault(probe.check, []).append(verdict)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return verdicts


def _report(
    client: Client, skipped_apis: dict[str, str], verdicts: dict[str, list[Verdict]], min_rate: float
) -> ServerReport:
    overall, checks = summarise(verdicts, min_rate)
    version = client.plugin_version()
    return ServerReport(
        url=client.url,
        model=excerpt(client.model),
        plugin=version and excerpt(version),
        ok=overall.ok,
        skipped_apis=skipped_apis,
        retries=client.connection.retries,
        overall=overall,
        checks=checks,
    )
