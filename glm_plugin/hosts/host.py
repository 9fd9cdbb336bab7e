"""What is known about a host without importing it, and the check at start-up."""

import logging
import os
from collections.abc import Callable
from importlib import metadata
from typing import NamedTuple

from glm_plugin.hosts.patching import Seam, is_first

ENTRY_POINT = "glm_plugin"


class Host(NamedTuple):
    name: str
    tested_versions: tuple[str, ...]
    entry_point_group: str
    allow_list_variable: str
    is_allowed_by: Callable[[str], bool]
    """Whether the host loads the plugin, given that variable's value."""
    rust_variable: str
    seams: tuple[Seam, ...]

    @property
    def logger(self) -> logging.Logger:
        """Under the host's own logger, so that its handlers and level apply."""
        return logging.getLogger(f"{self.name}.glm_plugin")

    @property
    def common_seams(self) -> list[Seam]:
        """Those that every supported release has, and that any GLM server may import."""
        return [seam for seam in self.seams if not seam.is_conditional]

    @property
    def version(self) -> str | None:
        try:
            return metadata.version(self.name)
        except metadata.PackageNotFoundError:
            return None

    def version_warning(self) -> str | None:
        if str(self.version).partition("+")[0] in self.tested_versions:
            return None
        return (
            f"{self.name} {self.version} is untested; tested releases are {', '.join(self.tested_versions)}."
        )

    def allow_list_warning(self) -> str | None:
        variable = self.allow_list_variable
        if variable not in os.environ or self.is_allowed_by(os.environ[variable]):
            return None
        return f"{variable} does not list {ENTRY_POINT}, so {self.name} will not load the plugin. Add it."

    def rust_warning(self) -> str | None:
        if os.environ.get(self.rust_variable, "").strip().lower() not in ("1", "true", "yes", "y"):
            return None
        return (
            f"{self.rust_variable} selects the Rust frontend, which bypasses the plugin: its parsers, schema "
            f"order and grammar do not run. Set {self.rust_variable}=0 to use them."
        )

    def check(self) -> None:
        """Call once a GLM parser is asked for. Exits, because sglang only logs an exception."""
        if not is_first("check"):
            return
        for seam in self.common_seams:
            fault = self.fault(seam)
            if fault and seam.is_required:
                raise SystemExit(
                    f"glm-plugin: {fault} Install {self.name}=={self.tested_versions[-1]}, or leave "
                    f"{ENTRY_POINT} out of {self.allow_list_variable} to run the stock parsers."
                )
            self.warn(fault)
        self.warn(self.version_warning())

    def fault(self, seam: Seam) -> str | None:
        """A sentence that says what is wrong with `seam`, if anything is. Imports its module."""
        problem = seam.problem()
        return problem and f"{self.name} {self.version} lacks {seam} ({problem}), needed for {seam.purpose}."

    def warn(self, warning: str | None) -> None:
        """Log each warning once in a process."""
        if warning and is_first(warning):
            self.logger.warning("glm-plugin: %s", warning)

    def warn_of_rust(self) -> None:
        self.warn(self.rust_warning())
