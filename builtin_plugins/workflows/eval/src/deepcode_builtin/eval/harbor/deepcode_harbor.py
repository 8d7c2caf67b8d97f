"""DeepCode as an agent for Harbor, which runs Terminal-Bench.

It runs in Harbor's Python, with this folder on PYTHONPATH, so it imports nothing of DeepCode's.
"""

# Harbor needs Python 3.12 and is no dependency of ours, so its types are unknown here.
# mypy: disable-error-code="import-not-found, misc, untyped-decorator"

import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from pydantic import Field, model_validator

SHIPPED = json.loads((Path(__file__).resolve().parents[1] / "profiles.json").read_bytes())
ROOT, LOG = "/installed-agent", "deepcode.jsonl"
COMMAND = f'"$(PATH={ROOT}/bin:$PATH command -v deepcode)"'  # the image's own, with skip_install
# Outside every home and off PATH: the task's user can run it, and the task's Python is untouched.
INSTALL = f"""set -e
export UV_TOOL_DIR={ROOT}/tools UV_TOOL_BIN_DIR={ROOT}/bin UV_PYTHON_INSTALL_DIR={ROOT}/python
export PATH="$PATH:{ROOT}/uv" UV_UNMANAGED_INSTALL={ROOT}/uv
command -v uv >/dev/null || curl -LsSf https://astral.sh/uv/install.sh | sh
uv tool install --no-config --compile-bytecode --python '>=3.11' """
# The verifier comes after DeepCode has exited, and many tasks ask for a running server.
ADVICE = "Your processes end when you finish. Start any that must keep running with `setsid`."


class Options(InstalledAgentOptions):
    source: str | None = Field(None, description="A wheel's path, or a git+https:// URL with @REF.")
    profile: str = Field("default", description=f"One of {', '.join(SHIPPED['profiles'])}.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        source = self.source or ""
        is_wheel = source.endswith(".whl") and Path(source).expanduser().is_file()
        # A bare name would be looked up in an index, where it may be a stranger's package.
        if not (is_wheel or source.startswith("git+") or self.skip_install):
            raise ValueError("source must be the path of DeepCode's wheel, or a git+https:// URL")
        if self.version:
            raise ValueError("the source decides the version")
        if self.profile not in SHIPPED["profiles"]:
            raise ValueError(f"profile must be one of {', '.join(SHIPPED['profiles'])}")
        return self


class DeepCode(BaseInstalledAgent):
    capabilities = AgentCapabilities(reasoning_effort=True, native_web_tools=True)
    options_model = Options

    @staticmethod
    def name() -> str:
        return "deepcode"

    def get_version_command(self) -> str:
        return f"{COMMAND} --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.strip().partition(" ")[0]

    async def install(self, environment: BaseEnvironment) -> None:
        source = self.options.source
        from_git = source.startswith("git+")
        await self.ensure_system_dependencies(environment, ("curl", "bash", *["git"] * from_git))
        if not from_git:
            wheel, source = Path(source).expanduser(), f"{ROOT}/{Path(source).name}"
            await environment.upload_file(wheel, source)
        await self.exec_as_root(environment, INSTALL + shlex.quote(source))

    @with_prompt_template
    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        env = {
            "DEEPSEEK_API_KEY": self._get_env("DEEPSEEK_API_KEY"),
            "DEEPSEEK_BASE_URL": self._get_env("DEEPSEEK_BASE_URL"),
            "DEEPSEEK_MODEL": (self.model_name or "").removeprefix("deepseek/"),
            "DEEPCODE_EFFORT_LEVEL": self.options.reasoning_effort,
            "DEEPCODE_HOME": "/tmp/deepcode-home",
            "DEEPCODE_OFFLINE": "1",
        }
        if not env["DEEPSEEK_API_KEY"]:
            raise ValueError("Set DEEPSEEK_API_KEY.")
        flags = [
            *SHIPPED["flags"],
            "--output-format",
            "stream-json",
            "--append-system-prompt",
            ADVICE,
        ]
        if self.options.disable_web_search:
            flags += ["--disallowedTools", "WebSearch,WebFetch"]
        log = shlex.quote(str(self.environment_logs_dir / LOG))
        for phase in SHIPPED["profiles"][self.options.profile]:
            words = [*flags, *(instruction if word == "{prompt}" else word for word in phase)]
            command = f"{COMMAND} {shlex.join(words)} </dev/null >>{log}"
            await self.exec_as_agent(environment, command, {k: v for k, v in env.items() if v})

    def populate_context_post_run(self, context: AgentContext) -> None:
        """From each phase's result. One that was killed has none, only its replies' tokens."""
        usages, costs, replies = [], [], {}
        for line in _lines(self.logs_dir / LOG):
            if line.get("type") == "assistant":
                replies[line["message"]["id"]] = line["message"]["usage"]
            elif line.get("type") == "result":
                usages.append(line["usage"])
                costs.append(line["total_cost_usd"])
                replies.clear()
        if not (usages := [*usages, *replies.values()]):
            return
        context.n_cache_tokens = sum(usage["cache_read_input_tokens"] for usage in usages)
        context.n_input_tokens = context.n_cache_tokens + sum(u["input_tokens"] for u in usages)
        context.n_output_tokens = sum(usage["output_tokens"] for usage in usages)
        context.cost_usd = None if replies or None in costs else sum(costs)


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    with suppress(FileNotFoundError), path.open("rb") as lines:
        for line in lines:
            with suppress(ValueError):  # the last may be torn
                yield json.loads(line)
