"""An environment for Harbor without Docker: the host's programs and a task's folders."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

OWN = ("app", "tests", "installed-agent", "logs", "home", "tmp")
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc")


class Box(BaseEnvironment):
    @staticmethod
    def type():
        return "bubblewrap"

    @property
    def capabilities(self):
        return EnvironmentCapabilities()

    def _validate_definition(self):
        """There is no image to build."""

    async def start(self, force_build):
        self.root = Path(tempfile.mkdtemp())
        for name in *OWN, "logs/agent", "logs/verifier", "logs/artifacts":
            (self.root / name).mkdir()

    async def stop(self, delete):
        shutil.rmtree(self.root)

    def outside(self, path):
        return self.root / str(path).lstrip("/")

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self.outside(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self.outside(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self.outside(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self.outside(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        argv = ["bwrap", "--dev", "/dev", "--proc", "/proc"]
        libraries = os.environ.get("UV_FIND_LINKS", "/usr")
        for name in OWN:
            argv += ["--bind", self.root / name, f"/{name}"]
        for path in *SYSTEM, libraries, *os.environ["BOX_TOOLS"].split(os.pathsep):
            argv += ["--ro-bind-try", path, path]
        plain = {
            name: value for name, value in os.environ.items() if name.startswith(("UV_", "SSL_"))
        }
        plain |= {"PATH": os.environ["PATH"], "HOME": "/home"}
        process = await asyncio.create_subprocess_exec(
            *(*argv, "--chdir", cwd or "/app", "bash", "-c", command),
            env=plain | (self._merge_env(env) or {}),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        out, err = await process.communicate()
        return ExecResult(stdout=out.decode(), stderr=err.decode(), return_code=process.returncode)
