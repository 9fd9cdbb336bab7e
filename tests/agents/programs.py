"""The three clients: their releases, their set-up, and their names for the tools of the session."""

import json
import platform
import shlex
import subprocess

from tests.agents.isolation import bare_environment, has_only_loopback
from tests.rig.environments import ENVIRONMENTS, run
from tests.rig.model import CONFIG
from tests.rig.serve import HOST

INSTALLATION = ENVIRONMENTS / "agents"
PACKAGES = INSTALLATION / "node_modules"
DUMMY_KEY = "dummy"
CONTEXT = CONFIG["max_position_embeddings"]
PATIENCE = 300


class Client:
    """One installation of a client, with a home and a project of its own under `folder`."""

    release: str
    """The package and its version, as npm takes them."""
    mcp_prefix: str
    """What the model sees before the name of a tool of the MCP server `shop`."""
    asks_to_keep_reasoning = True
    """Before GLM-5.3, a template drops the reasoning of earlier user turns unless it is asked not to."""

    def __init__(self, folder):
        self.home, self.project = folder / "home", folder / "project"
        self.home.mkdir()
        self.project.mkdir()
        self.variables = {}

    def set_up(self, url, mcp_command):
        raise NotImplementedError

    def command(self, task, resume):
        raise NotImplementedError

    def write_call(self, path, text):
        """The name and the arguments of the call with which this client writes a file."""
        raise NotImplementedError

    def search_calls(self, names):
        """The calls that load these MCP tools. Most clients declare them from the start."""
        return []

    def run(self, task, resume):
        if not has_only_loopback():
            raise RuntimeError("A client must not start where it can reach a network.")
        return subprocess.run(
            self.command(task, resume),
            cwd=self.project,
            env={**bare_environment(self.home), **self.variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )


class Codex(Client):
    release = "@openai/codex@0.177.4"
    mcp_prefix = "mcp__shop__"
    asks_to_keep_reasoning = False

    def set_up(self, url, mcp_command):
        self.variables = {"GLM_API_KEY": DUMMY_KEY}
        (self.home / ".codex").mkdir()
        (self.home / ".codex" / "config.toml").write_text(f"""
            model = "glm"
            model_provider = "glm"
            model_context_window = {CONTEXT}
            sandbox_mode = "workspace-write"

            [model_providers.glm]
            name = "GLM"
            base_url = "{url}/v1"
            wire_api = "responses"
            env_key = "GLM_API_KEY"

            [mcp_servers.shop]
            command = {json.dumps(mcp_command[0])}
            args = {json.dumps(mcp_command[1:])}
            required = true
            default_tools_approval_mode = "approve"
        """)

    def command(self, task, resume):
        session = ["resume", "--last"] if resume else []
        return [PACKAGES / ".bin" / "codex", "exec", "--skip-git-repo-check", *session, task]

    def write_call(self, path, text):
        return "exec_command", {"cmd": f"printf %s {shlex.quote(text)} > {shlex.quote(str(path))}"}


class CodexWithCatalog(Codex):
    """An entry for the model gives Codex a custom tool, `apply_patch`, and lets it defer MCP tools."""

    # sglang drops tools of the type `tool_search`.
    searches = HOST == "vllm"

    def set_up(self, url, mcp_command):
        super().set_up(url, mcp_command)
        model = {
            "slug": "glm",
            "display_name": "GLM",
            "base_instructions": "You write code.",
            "apply_patch_tool_type": "freeform",
            "supports_search_tool": self.searches,
            "input_modalities": ["text"],
            "shell_type": "unified_exec",
            "truncation_policy": {"mode": "tokens", "limit": 10000},
            "supported_reasoning_levels": [],
            "experimental_supported_tools": [],
            "support_verbosity": False,
            "supported_in_api": True,
            "visibility": "list",
            "priority": 0,
        }
        catalog, settings = self.home / "models.json", self.home / ".codex" / "config.toml"
        catalog.write_text(json.dumps({"models": [model]}))
        settings.write_text(f"model_catalog_json = {json.dumps(str(catalog))}{settings.read_text()}")

    def write_call(self, path, text):
        lines = "".join(f"+{line}" for line in text.splitlines(keepends=True))
        return "apply_patch", {"input": f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"}

    def search_calls(self, names):
        return [("tool_search", {"query": "shop"})] if self.searches else []


class ClaudeCode(Client):
    release = "@anthropic-ai/claude-code@2.1.358"
    mcp_prefix = "mcp__shop__"

    def set_up(self, url, mcp_command):
        self.variables = {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "ANTHROPIC_MODEL": "glm",
            **{f"ANTHROPIC_DEFAULT_{size}_MODEL": "glm" for size in ("OPUS", "SONNET", "HAIKU")},
            "CLAUDE_CODE_MAX_CONTEXT_TOKENS": str(CONTEXT),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        shop = {"command": mcp_command[0], "args": mcp_command[1:]}
        (self.home / "mcp.json").write_text(json.dumps({"mcpServers": {"shop": shop}}))

    def command(self, task, resume):
        # The package's own launcher, for installations that ran no install script.
        launcher = PACKAGES / "@anthropic-ai" / "claude-code" / "cli-wrapper.cjs"
        tools = ["--mcp-config", self.home / "mcp.json", "--allowedTools", "Write", "mcp__shop"]
        return ["node", launcher, "-p", task, *tools, *(["--continue"] if resume else [])]

    def write_call(self, path, text):
        return "Write", {"file_path": str(path), "content": text}

    def search_calls(self, names):
        return [("ToolSearch", {"query": "select:" + ",".join(names)})]


class ClaudeCodeWithoutSearch(ClaudeCode):
    def set_up(self, url, mcp_command):
        super().set_up(url, mcp_command)
        self.variables["ENABLE_TOOL_SEARCH"] = "false"

    def search_calls(self, names):
        return []


class Opencode(Client):
    release = "opencode-ai@1.19.5"
    mcp_prefix = "shop_"

    def set_up(self, url, mcp_command):
        self.variables = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"}
        model = {
            "limit": {"context": CONTEXT, "output": 32000},
            "options": {"thinking": {"type": "enabled", "clear_thinking": False}},
        }
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY},
            "models": {"glm": model},
        }
        settings = {
            "model": "local/glm",
            "provider": {"local": provider},
            "mcp": {"shop": {"type": "local", "command": mcp_command}},
        }
        (self.project / "opencode.json").write_text(json.dumps(settings))

    def command(self, task, resume):
        processor = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
        program = PACKAGES / f"opencode-linux-{processor}" / "bin" / "opencode"
        return [program, "run", *(["--continue"] if resume else []), task]

    def write_call(self, path, text):
        return "write", {"filePath": str(path), "content": text}


CLIENTS = {
    "codex": Codex,
    "codex-with-catalog": CodexWithCatalog,
    "claude-code": ClaudeCode,
    "claude-code-without-search": ClaudeCodeWithoutSearch,
    "opencode": Opencode,
}


def install():
    # Install scripts would run with the network in reach, and opencode's starts the program.
    options = ["--ignore-scripts", "--save-exact", "--no-audit", "--no-fund", "--loglevel=error"]
    releases = sorted({client.release for client in CLIENTS.values()})
    run("npm", "install", "--prefix", INSTALLATION, *options, *releases)
