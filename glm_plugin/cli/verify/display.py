"""The report as a person reads it. What a server sent is printed as text, never as markup or controls."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from glm_plugin.cli.common import printable
from glm_plugin.cli.verify.judge import FailedReply
from glm_plugin.cli.verify.report import Report, ServerReport, Summary

_TOTALS = (
    "calls_returned",
    "schema_valid_calls",
    "leaks",
    "runs_to_max_tokens",
    "failed_requests",
    "latency",
)


def show(report: Report) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(_table(report.servers))
    for server in report.servers:
        for line in _details(server):
            console.print(printable(line), soft_wrap=True)


def _table(servers: list[ServerReport]) -> Table:
    table = Table("Right replies (95% interval)")
    for server in servers:
        plugin = f"glm-plugin {server.plugin}" if server.plugin else "no glm-plugin on /metrics"
        table.add_column(Text("\n".join(map(printable, (server.url, server.model, plugin)))), overflow="fold")
    for check in dict.fromkeys(check for server in servers for check in server.checks):
        table.add_row(check, *(_cell(server.checks.get(check)) for server in servers))
    table.add_section()
    for total in _TOTALS:
        table.add_row(total.replace("_", " "), *(str(getattr(server.overall, total)) for server in servers))
    return table


def _cell(summary: Summary | None) -> Text:
    if summary is None:
        return Text("-")
    verdict, colour = ("ok  ", "green") if summary.ok else ("FAIL", "red")
    return Text(f"{verdict} {summary.right_replies}", colour)


def _details(server: ServerReport) -> list[str]:
    lines = [f"{server.url}: {'all is well' if server.ok else 'failed'}"]
    lines += [f"  {api} was not probed: it answers {why}" for api, why in server.skipped_apis.items()]
    if server.retries:
        lines.append(f"  {server.retries} retries after HTTP 429")
    for check, summary in server.checks.items():
        lines += [f"  {check}: {count}x {fault}" for fault, count in summary.faults.items()]
        if summary.failed_reply:
            lines += [f"    {line}" for line in _parts(summary.failed_reply)]
    return lines


def _parts(reply: FailedReply) -> list[str]:
    parts = [("request", reply.request), ("reasoning", reply.reasoning), ("content", reply.content)]
    parts += [("call", f"{call.name} {call.arguments or ''}") for call in reply.calls]
    parts.append(("finish reason", reply.finish_reason))
    return [f"{label}: {value}" for label, value in parts if value]
