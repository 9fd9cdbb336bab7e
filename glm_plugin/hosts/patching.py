"""Attaching to a host. Every host process imports this, so it imports next to nothing."""

import functools
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, NamedTuple


class Seam(NamedTuple):
    """A name in the host that the plugin relies on."""

    module: str
    path: str
    purpose: str
    parameters: tuple[str, ...] = ()
    """Those that the plugin passes or reads by name."""
    is_required: bool = True
    is_conditional: bool = False
    """Only some releases have it, or only some models import it, so the start-up check leaves it out."""

    def __str__(self) -> str:
        return f"{self.module}.{self.path}"

    def resolve(self) -> Any:
        return functools.reduce(getattr, self.path.split("."), import_module(self.module))

    def problem(self) -> str | None:
        """Imports the module."""
        import inspect

        try:
            target = self.resolve()
        except (ImportError, AttributeError) as error:
            return str(error)
        missing = [name for name in self.parameters if name not in inspect.signature(target).parameters]
        return f"it has no parameter {missing[0]!r}" if missing else None

    def wrap(self, wrapper: Callable[..., Any]) -> None:
        """Route calls through `wrapper(original, *args, **kwargs)`, once the host imports the module.

        A seam that is gone is skipped. The start-up check reports it, if a GLM parser is in use.
        """
        after_import(self.module, lambda _: self.problem() or self._install(wrapper))

    def _install(self, wrapper: Callable[..., Any]) -> None:
        *parents, name = self.path.split(".")
        owner = functools.reduce(getattr, parents, sys.modules[self.module])
        is_classmethod = isinstance(vars(owner).get(name), classmethod)
        original = getattr(owner, name).__func__ if is_classmethod else getattr(owner, name)

        @functools.wraps(original)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, classmethod(wrapped) if is_classmethod else wrapped)


_done: set[str] = set()


def is_first(step: str) -> bool:
    """Whether this process is at `step` for the first time. Hosts repeat their set-up for each API."""
    is_new = step not in _done
    _done.add(step)
    return is_new


def lazily(target: str) -> Callable[..., Any]:
    """The function at `module:name`, which is imported when first called."""
    return lambda *args, **kwargs: resolve_name(target)(*args, **kwargs)


def extend(instance: object, mixin: type) -> None:
    """Put `mixin`'s methods in front of one object's own, leaving its class alone for other models."""
    base = type(instance)
    if not issubclass(base, mixin):
        instance.__class__ = type(base.__name__, (mixin, base), {"__module__": base.__module__})


def after_import(module: str, action: Callable[[ModuleType], object]) -> None:
    """Importing a host's serving layer takes seconds, which its other processes must not pay."""
    if module in sys.modules:
        action(sys.modules[module])
        return
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
    _watcher.actions.setdefault(module, []).append(action)


class _ImportWatcher:
    def __init__(self) -> None:
        self.actions: dict[str, list[Callable[[ModuleType], object]]] = {}
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self.actions or name in self._finding:
            return None
        self._finding.add(name)
        try:
            spec = find_spec(name)
        finally:
            self._finding.remove(name)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_act(module: ModuleType) -> None:
            execute(module)
            for action in self.actions.pop(module.__name__, ()):
                action(module)

        spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec


_watcher = _ImportWatcher()
