"""`seams.py` lists every name of the host that the adapter uses, so an upgrade means reading one file."""

import ast
import inspect
from importlib import import_module
from pathlib import Path

import pytest

import glm_plugin
from tests.rig.serve import HOST, RELEASE

PACKAGE = Path(glm_plugin.__file__).parent
# Names with an underscore that belong to Python's own `NamedTuple`, and to Starlette.
NOT_THE_HOSTS = {"_replace", "_asdict", "_json"}


@pytest.fixture(scope="module")
def seams():
    return import_module(f"glm_plugin.hosts.{HOST}.seams")


def trees():
    """The adapter's modules, and those that both adapters share."""
    paths = [*PACKAGE.glob("hosts/*.py"), *PACKAGE.glob(f"hosts/{HOST}/**/*.py")]
    return {path: ast.parse(path.read_bytes()) for path in paths}


def nodes(kind):
    return [node for tree in trees().values() for node in ast.walk(tree) if isinstance(node, kind)]


def listed(seams):
    """Every part of every name in the file."""
    names = [str(seam) for seam in seams.HOST.seams] + [
        *seams.PUBLIC,
        *getattr(seams, "PRIVATE_ATTRIBUTES", ()),
    ]
    return {part for name in names for part in name.split(".")}


def overrides():
    """(host class, method name) for each method that one of the adapter's classes replaces."""
    for path, tree in trees().items():
        has_subclass = any(isinstance(node, ast.ClassDef) and node.bases for node in tree.body)
        if (
            not has_subclass
            or path.stem == "ray_serve"
            or (path.parent.name == "flash" and RELEASE < (0, 36))
        ):
            continue
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        module = import_module(".".join(parts).removesuffix(".__init__"))
        for _, ours in inspect.getmembers(module, inspect.isclass):
            for base in ours.__mro__ if ours.__module__ == module.__name__ else ():
                if base.__module__.startswith(f"{HOST}."):
                    yield from ((base, name) for name in vars(ours).keys() & vars(base) if name[:2] != "__")


def test_every_imported_name_is_listed(seams):
    imported = {
        alias.name
        for node in nodes(ast.ImportFrom)
        if node.module.partition(".")[0] == HOST
        for alias in node.names
    }
    assert len(imported) > 8 and imported <= listed(seams), sorted(imported - listed(seams))


def test_every_override_is_listed_unless_its_class_is_made_for_plugins(seams):
    found = [(base.__name__, name) for base, name in overrides() if name != "_abc_impl"]
    private = {name for base, name in found if name[0] == "_" or base not in seams.PUBLIC}
    assert len(private) > 4 and private <= listed(seams), sorted(private - listed(seams))


def test_every_private_attribute_is_listed(seams):
    ours = {node.name for node in nodes((ast.FunctionDef, ast.AsyncFunctionDef))}
    on_self = [node for node in nodes(ast.Attribute) if ast.unparse(node.value) == "self"]
    ours |= {node.attr for node in on_self if isinstance(node.ctx, ast.Store)}
    used = {node.attr for node in nodes(ast.Attribute) if ast.unparse(node.value) != "self"}
    used |= {node.attr for node in on_self} - ours
    for call in nodes(ast.Call):
        if ast.unparse(call.func) in ("getattr", "hasattr") and isinstance(call.args[1], ast.Constant):
            used.add(call.args[1].value)
    private = {name for name in used if name[0] == "_" and name[1] != "_"} - NOT_THE_HOSTS
    assert len(private) > 3 and private <= listed(seams), sorted(private - listed(seams))


def test_every_seam_is_there(seams):
    expected = (
        seams.HOST.seams if seams.HOST.version == seams.HOST.tested_versions[-1] else seams.HOST.common_seams
    )
    assert [
        seams.HOST.fault(seam) for seam in expected if seam.module.startswith(HOST) and seam.problem()
    ] == []
