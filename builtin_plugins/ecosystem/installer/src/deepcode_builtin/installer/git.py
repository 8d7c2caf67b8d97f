"""Checks out one commit of a repository. Nothing is cached, so what it gives is never stale."""

import shutil
from functools import partial
from pathlib import Path

from deepcode_builtin.installer.job import Job, complaint
from deepcode_builtin.installer.sources import Source
from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Finished

_ = translator(__file__)
_SETTINGS = ("core.hooksPath=/dev/null", "core.autocrlf=false", "core.fsmonitor=false")
# Set when DeepCode runs inside a git hook; they would point git at the user's own repository.
_UNSET = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


async def run(job: Job, folder: Path, *arguments: str) -> Finished:
    options = [word for setting in _SETTINGS for word in ("-c", setting)]
    env = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file", **dict.fromkeys(_UNSET)}
    return await job.run(["git", *options, *arguments], folder, **env)


async def checkout(job: Job, source: Source) -> tuple[Path, str]:
    """The root of the checkout, and its commit."""
    if not shutil.which("git"):
        raise DeepCodeError(_("{source} needs git, which is not installed.").format(source=source))
    on_github = f"{job.settings['plugins.githubUrl'].rstrip('/')}/{source.at}.git"
    url, folder = on_github if source.kind == "github" else source.at, job.folder()
    job.say(_("Fetching {source}").format(source=source))
    git = partial(run, job, folder)
    await git("init", "--quiet")
    done = await git("fetch", "--quiet", "--depth=1", "--", url, source.ref or "HEAD")
    wanted = "FETCH_HEAD"
    if done.code and not done.stopped:
        # A shortened commit, or a server that has no shallow fetches.
        wanted, refs = source.ref or "default", ("+refs/heads/*:refs/remotes/*", "+HEAD:default")
        done = await git("fetch", "--quiet", "--tags", "--update-head-ok", "--", url, *refs)
    if done.code:
        problem = _("git could not fetch {source}:").format(source=source)
        raise DeepCodeError(f"{problem}\n{complaint(done)}")
    commit = (await git("rev-parse", "--verify", "--quiet", f"{wanted}^{{commit}}")).stdout.strip()
    if not commit:
        problem = _("{url} has no branch, tag or commit {ref}.")
        raise DeepCodeError(problem.format(url=source.origin, ref=source.ref))
    if (done := await git("checkout", "--quiet", "--force", "--detach", commit)).code:
        raise DeepCodeError(complaint(done))
    inside = (folder / source.subdir).resolve()
    if not inside.is_relative_to(folder.resolve()) or not inside.exists():
        problem = _("{url} has no folder {subdir}.")
        raise DeepCodeError(problem.format(url=source.origin, subdir=source.subdir))
    return folder, commit
