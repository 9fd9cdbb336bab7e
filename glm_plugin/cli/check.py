"""`glm-plugin check`: what a server will make of a list of tools."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from glm_plugin.cli.common import AsJson, printable, read_tools, reported_errors
from glm_plugin.grammar.coverage import Status, Verdict, coverage
from glm_plugin.schema.definitions import function_tools
from glm_plugin.schema.keywords import located_subschemas
from glm_plugin.schema.limits import SchemaError
from glm_plugin.schema.order import reorder
from glm_plugin.schema.relaxation import WHOLE_SCHEMA
from glm_plugin.schema.toolset import Tool, Toolset

FOUND_A_FAULT = 1


class Reordering(NamedTuple):
    path: str
    before: list[str]
    after: list[str]


@dataclass(frozen=True, slots=True)
class ToolReport:
    name: str
    is_strict: bool
    is_refused: bool
    """A request that offers the tool gets a 400."""
    verdicts: list[Verdict]
    reorderings: list[Reordering]

    def has(self, status: Status) -> bool:
        return any(verdict.status is status for verdict in self.verdicts)

    def as_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"name": self.name, "strict": self.is_strict, "refused": self.is_refused}
        for status in Status:
            fields[status] = [
                {"path": verdict.path, "keyword": verdict.keyword, "reason": verdict.reason or None}
                for verdict in self.verdicts
                if verdict.status is status
            ]
        return {**fields, "reordered": [reordering._asdict() for reordering in self.reorderings]}


def check(
    tools: Annotated[Path, typer.Argument(help="Tools, or requests with tools, as JSON or JSON Lines.")],
    as_json: AsJson = False,
) -> None:
    """Show what the grammar enforces and relaxes in each tool, what is malformed, and what is reordered.

    It exits 1 if a tool is malformed.

    Example: glm-plugin check tools.json
    """
    with reported_errors(as_json):
        definitions = read_tools(tools)
        functions = list(Toolset.from_definitions(definitions))
    uses = Counter(name for name, _, _ in functions)
    reports = [_report(tool, has_namesake=uses[tool[0]] > 1) for tool in functions]
    hosted = [str(definition.get("type")) for definition in definitions if not function_tools([definition])]
    if as_json:
        typer.echo(json.dumps({"tools": [report.as_dict() for report in reports], "hosted": hosted}))
    else:
        typer.echo("\n".join(map(printable, _lines(reports, hosted))))
    if any(report.has(Status.MALFORMED) for report in reports):
        raise typer.Exit(FOUND_A_FAULT)


def _report(tool: Tool, has_namesake: bool) -> ToolReport:
    name, schema, is_strict = tool
    try:
        verdicts, reorderings = coverage(tool), _reorderings(schema)
    except SchemaError as error:
        return ToolReport(
            name, is_strict, True, [Verdict("", WHOLE_SCHEMA, Status.MALFORMED, str(error))], []
        )
    if has_namesake:
        verdicts.insert(
            0, Verdict("", "name", Status.RELAXED, "another tool has it, so a call may follow either")
        )
    is_refused = is_strict and any(verdict.status is Status.MALFORMED for verdict in verdicts)
    return ToolReport(name, is_strict, is_refused, verdicts, reorderings)


def _reorderings(schema: object) -> list[Reordering]:
    if not isinstance(schema, dict):
        return []
    ordered = dict(located_subschemas(reorder(schema)))
    return [
        Reordering(path, list(sub["properties"]), list(ordered[path]["properties"]))
        for path, sub in located_subschemas(schema)
        if isinstance(sub.get("properties"), dict)
        and list(sub["properties"]) != list(ordered[path]["properties"])
    ]


def _lines(reports: list[ToolReport], hosted: list[str]) -> Iterator[str]:
    for report in reports:
        heading = report.name + (" (strict)" if report.is_strict else "")
        yield heading + (": a request that offers this tool gets a 400" if report.is_refused else "")
        for status in Status:
            verdicts = [verdict for verdict in report.verdicts if verdict.status is status]
            for (path, reason), alike in groupby(verdicts, lambda verdict: (verdict.path, verdict.reason)):
                line = f"  {status:<9}  #{path}  " + ", ".join(verdict.keyword for verdict in alike)
                yield f"{line}: {reason}" if reason else line
        for path, before, after in report.reorderings:
            yield f"  reordered  #{path}  {', '.join(before)} -> {', '.join(after)}"
        yield ""
    if hosted:
        yield f"Hosted tools, which the model cannot call: {', '.join(hosted)}"
    malformed, relaxed = (
        sum(r.has(status) for r in reports) for status in (Status.MALFORMED, Status.RELAXED)
    )
    reordered = sum(bool(report.reorderings) for report in reports)
    yield f"Tools: {len(reports)}. Malformed: {malformed}. Relaxed: {relaxed}. Reordered: {reordered}."
