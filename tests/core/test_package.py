"""Imports, and the manual's examples."""

import ast
import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

import glm_plugin

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def modules_after(code):
    script = f"import sys; before = set(sys.modules); {code}; print(*set(sys.modules) - before)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stdout.split()
    )


def test_the_core_loads_neither_a_host_nor_torch():
    loaded = modules_after("from glm_plugin import *; structural_tag([{'name': 'f'}]); import glm_plugin.cli")
    assert "glm_plugin.grammar.tag" in loaded and not loaded & {
        "vllm",
        "sglang",
        "torch",
        "xgrammar",
        "transformers",
    }


@pytest.mark.parametrize("host", ["vllm", "sglang"])
def test_an_entry_point_loads_nothing_heavy(host):
    loaded = modules_after(f"from glm_plugin.hosts.{host} import register; register()")
    assert not loaded & {host, "pydantic", "jinja2", "regex", "glm_plugin.parsing", "glm_plugin.schema"}


def test_imports_run_one_way():
    layers = {"schema": 0, "parsing": 1, "grammar": 1, "template": 1, "hosts": 2, "cli": 3}
    for path in PROJECT.glob("glm_plugin/*/**/*.py"):
        own = path.relative_to(PROJECT).parts[1]
        imports = [
            node.module for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)
        ]
        used = {
            module.split(".")[1] for module in imports if module.startswith("glm_plugin.")
        } & layers.keys() - {own}
        assert all(layers[other] < layers[own] for other in used), path


def test_the_manual_covers_every_public_name_and_repair():
    assert [
        name for name in glm_plugin.__all__ if name not in (PROJECT / "docs/library.md").read_text()
    ] == []
    assert [
        kind for kind in glm_plugin.Repair if f"`{kind}`" not in (PROJECT / "docs/format.md").read_text()
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_links_and_examples_work(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    session = "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    examples = doctest.DocTestParser().get_doctest(session, {}, page.name, str(page), 0)
    assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        commands = "\n".join(re.findall(r"^\$ (.*)", block, re.MULTILINE))
        path = f'PATH="{Path(sys.executable).parent}:$PATH"\n'
        output = subprocess.run(
            ["sh", "-ec", path + commands], cwd=tmp_path, capture_output=True, text=True, check=True
        )
        assert output.stdout == re.sub(r"^\$ .*\n", "", block, flags=re.MULTILINE)
