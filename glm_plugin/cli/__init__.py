"""The `glm-plugin` command."""

from glm_plugin.cli.app import app


def main() -> None:
    app(prog_name="glm-plugin")
