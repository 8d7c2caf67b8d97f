"""Stages an upgrade of a git checkout that is installed as editable."""

import os
import subprocess
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from deepcode_builtin.updates import trial, versions
from deepcode_builtin.updates.stage import Stage
from deepcode_builtin.updates.versions import Tag
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.releases import Release, Releases

_ = translator(__file__)


@cache
def newest_tag(root: Path) -> Tag | None:
    """A pre-release's version is in its tag, and not in its source."""
    with suppress(DeepCodeError, OSError):
        tags = map(versions.parse, _git(root, "tag", "--merged", "HEAD").split())
        return max(filter(None, tags), default=None)
    return None


async def prepare(
    ctx: Context, stage: Stage, tag: Tag, release: Release, signed: str, chosen: bool
) -> Path:
    """Returns a copy of the release's source. Only a `chosen` version may leave the branch."""
    git = partial(_git, root := stage.installation.root)
    if git("status", "--porcelain", "--untracked-files=no"):
        problem = _("The checkout {path} has changes. Commit or stash them first.")
        raise DeepCodeError(problem.format(path=root))
    if (commit := await ctx.get(Releases).fetch_tag(release, root)) != signed:
        problem = _("The tag {tag} is not at the commit that was signed.")
        raise DeepCodeError(problem.format(tag=tag.name))
    if not git("rev-list", "-1", f"{commit}..HEAD"):
        step = "merge", "--quiet", "--ff-only", commit
    elif chosen and git("for-each-ref", "--count=1", "--contains=HEAD"):
        step = "checkout", "--quiet", "--detach", commit
    else:
        problem = _("The checkout {path} has commits that {tag} lacks. Merge the release with git.")
        raise DeepCodeError(problem.format(path=root, tag=tag.name))
    source, problem = stage.folder(root, "-source"), _("git failed:")
    await trial.run(ctx, problem, "git", "clone", "--quiet", "--shared", "-n", root, source)
    await trial.run(ctx, problem, "git", "-C", source, "checkout", "--quiet", "--detach", commit)

    def finish() -> None:
        git(*step)
        with suppress(DeepCodeError):  # it has the tag already
            git("tag", "--no-sign", tag.name, commit)

    stage.finish = finish
    return source


def _git(root: Path, *arguments: str) -> str:
    """Not through the `Shell` service, which has closed by the time of the last step."""
    env = {name: value for name, value in os.environ.items() if name not in trial.UNSET}
    done = subprocess.run(
        ["git", "-C", root, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=env,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise DeepCodeError(f"{_('git failed:')}\n{done.stderr.strip()}")
    return done.stdout.strip()
