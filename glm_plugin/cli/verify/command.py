from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from glm_plugin.cli.common import AsJson, reported_errors
from glm_plugin.cli.verify.client import Client
from glm_plugin.cli.verify.judge import Verdict, judge
from glm_plugin.cli.verify.probes import Probe, built_in_probes, replayed_probes
from glm_plugin.cli.verify.report import Report, ServerReport

_TOTALS = (
    "calls_returned",
    "schema_valid_calls",
    "leaks",
    "runs_to_max_tokens",
    "failed_requests",
    "latency",
)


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
        typer.Option(help="Replay your own chat requests, one per line, instead.", metavar="FILE"),
    ] = None,
    api_key: Annotated[str | None, typer.Option(envvar="GLM_PLUGIN_API_KEY", help="Never printed.")] = None,
    compare_api_key: Annotated[
        str | None, typer.Option(envvar="GLM_PLUGIN_COMPARE_API_KEY", help="The second server's key.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="By default, the first that the server lists.")] = None,
    max_tokens: Annotated[int, typer.Option(min=1, help="For requests that set none.")] = 8192,
    min_rate: Annotated[
        float, typer.Option(min=0, max=1, help="The share of right replies that passes.")
    ] = 0.95,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds of silence that fail a request.")] = 600,
    as_json: AsJson = False,
) -> None:
    """Probe a running server's tool calls. Exits 0 if all is well, 1 if a check fails, 2 if it cannot run.

    Example: glm-plugin verify http://localhost:8000 --samples 20 --compare http://localhost:8001
    """
    with reported_errors(as_json):
        probes = replayed_probes(requests) if requests else built_in_probes()
        clients = [Client(url, api_key, timeout)]
        clients += [Client(compare, compare_api_key, timeout)] if compare else []
        models = [client.model_name(model) for client in clients]
    probes *= samples or (1 if requests else 10)
    servers = [
        ServerReport.of(client.url, name, _run(client, name, probes, concurrency, max_tokens), min_rate)
        for client, name in zip(clients, models, strict=True)
    ]
    report = Report(ok=all(server.ok for server in servers), servers=servers)
    if as_json:
        typer.echo(report.model_dump_json(indent=2))
    else:
        _show(report)
    raise typer.Exit(0 if report.ok else 1)


def _run(
    client: Client, model: str, probes: list[Probe], concurrency: int, max_tokens: int
) -> dict[str, list[Verdict]]:
    def send(probe: Probe) -> Verdict:
        limit = {} if "max_completion_tokens" in probe.request else {"max_tokens": max_tokens}
        return judge(probe, client.complete({**limit, **probe.request, "model": model}))

    verdicts: dict[str, list[Verdict]] = {}
    pool = ThreadPoolExecutor(concurrency)
    try:
        results = zip(probes, pool.map(send, probes), strict=True)
        for probe, verdict in track(results, "Probing", total=len(probes), console=Console(stderr=True)):
            verdicts.setdefault(probe.check, []).append(verdict)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return verdicts


def _show(report: Report) -> None:
    """What a server sent is printed as text, never as markup."""
    servers, console = report.servers, Console(markup=False, highlight=False, emoji=False)
    table = Table("Right replies (95% interval)")
    for server in servers:
        table.add_column(Text(f"{server.url}\n{server.model}"), overflow="fold")
    for check in servers[0].checks:
        summaries = [server.checks[check] for server in servers]
        cells = (
            Text(f"{'ok  ' if s.ok else 'FAIL'} {s.right_replies}", "green" if s.ok else "red")
            for s in summaries
        )
        table.add_row(check, *cells)
    table.add_section()
    for total in _TOTALS:
        table.add_row(total.replace("_", " "), *(str(getattr(server.overall, total)) for server in servers))
    console.print(table)
    for server in servers:
        console.print(f"{server.url}: {'all is well' if server.ok else 'failed'}")
        for check, summary in server.checks.items():
            for fault, count in summary.faults.items():
                console.print(f"  {check}: {count}x {''.join(filter(str.isprintable, fault))}")
