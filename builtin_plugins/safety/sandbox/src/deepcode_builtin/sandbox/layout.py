"""Works out which files a session's commands, or a process with a profile, may read and write."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from deepcode_builtin.sandbox.rules import Rule, expand, links_in, rules
from deepcode_sdk import Context
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.sandbox import BUILD_FOLDERS, Profile
from deepcode_sdk.worktrees import workspace

_ = translator(__file__)

OWN_TMP_FOLDERS = "sandbox.tmp"
# In the home folder.
_KEYS = (
    *(".ssh", ".gnupg", ".netrc", ".git-credentials", ".pypirc", ".password-store", ".vault-token"),
    *(".aws", ".azure", ".kube", ".oci", ".aliyun", ".tccli", ".ossutilconfig", ".cos.conf"),
    *(".docker/config.json", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials"),
    *(".config/gcloud", ".config/gh", ".config/glab-cli", ".config/git/credentials"),
    *(".terraform.d/credentials.tfrc.json", ".cache/huggingface/token", ".codex/auth.json"),
    *(".claude/.credentials.json", ".claude/settings.json", ".claude.json"),
    *(".local/share/keyrings", ".mozilla", ".config/google-chrome", ".config/chromium"),
    *("Library/Keychains", "Library/Cookies", "Library/Application Support/Google/Chrome"),
)
_START_UP = (
    *(".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile", ".gitconfig"),
    *(".config", ".local/bin", ".claude", "Library/LaunchAgents"),
)
# What DeepCode or git would later run outside the sandbox.
_AGENT_FILES = (".deepcode", ".claude", ".mcp.json")
GIT_FILES = ("hooks", "config", "config.worktree", "commondir")
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt/homebrew", "/nix/store"),
    *("/System", "/Library", "/private/var/db"),
)


class Layout(NamedTuple):
    """`sockets` are the Unix sockets that may be used, or `None` for all. `absent` are paths that
    would be protected if they existed. An `isolated` process sees only what its rules give it,
    the `links` that lead there, and of the host's loopback only `ports`."""

    rules: Sequence[Rule]
    sockets: Sequence[Path] | None = ()
    absent: Sequence[Path] = ()
    isolated: bool = False
    ports: Sequence[int] = ()
    links: Sequence[Path] = ()


def entries(ctx: Context, key: str) -> list[str]:
    """A list setting. An entry that is not text is reported, and the rest hold."""
    listed = ctx.settings[f"sandbox.{key}"]
    usable = [item.strip() for item in listed if isinstance(item, str) and "\0" not in item]
    if len(usable) < len(listed):
        problem = _("sandbox.{key} has an entry that is not text. It is ignored.")
        ctx.notify(problem.format(key=key), "warning")
    return list(filter(None, usable))


def for_session(ctx: Context, cache: Path) -> Layout:
    permissions = ctx.find(Permissions)
    folders = list(permissions.folders()) if permissions else [ctx.project]
    inside = tuple(f"{folder}/" for folder in folders)

    def direct(paths: Iterable[str]) -> list[str]:
        """Without links in a working folder: a command could point one anywhere."""
        return [p for p in paths if not p.startswith(inside) or os.path.realpath(p) == p]

    repositories = [git for folder in folders for git in _git_folders(folder)]
    worktrees = [f"{folder}/{name}/worktrees" for folder in folders for name in _AGENT_FILES[:2]]
    scratch = [p for p in ctx.lineage[-1].log.recall(OWN_TMP_FOLDERS, []) if not os.path.islink(p)]
    more = direct([*worktrees, *_listed(ctx, "allowWrite")])
    main = [] if ctx.project in folders else [ctx.project]  # a worktree's links lead there
    granted = rules("write", [*folders, *repositories, *scratch, *more])
    granted += rules("reveal", [*folders, *main, *direct(_listed(ctx, "allowRead"))])
    guarded = [*_guarded(folders, repositories), *main]
    return Layout(
        [*_restricted(ctx, granted, guarded), *rules("write", [cache])],
        _sockets(ctx),
        [path for path in guarded if not os.path.lexists(path)],
    )


def for_profile(ctx: Context, profile: Profile) -> Layout:
    granted = rules("reveal", [*_SYSTEM, sys.prefix, sys.base_prefix, *profile.read])
    granted += rules("write", profile.write)
    repositories = [git for folder in profile.write for git in _git_folders(folder)]
    restricted = _restricted(ctx, granted, _guarded(profile.write, repositories))
    hidden = rules("hide", ["/", *profile.hide])
    ways = (*map(Path, (sys.executable, sys.base_prefix)), *profile.read, *profile.write)
    links = sorted({link for path in ways if os.path.exists(path) for link in links_in(path)})
    return Layout([*hidden, *restricted], isolated=True, ports=profile.ports, links=links)


def _restricted(ctx: Context, granted: Sequence[Rule], guarded: Sequence[Path]) -> list[Rule]:
    """`granted`, and the limits on it. Granting a path lifts its default limit, but no denial."""
    home, opened = Path.home(), {rule.path for rule in granted}
    keys = rules("hide", (f"{home}/{name}" for name in _KEYS))
    protected = rules("protect", [*guarded, ctx.home, *(f"{home}/{name}" for name in _START_UP)])
    forbidden = rules("protect", [*_listed(ctx, "denyWrite"), *_ruled_out(ctx, "write")])

    def stands(rule: Rule) -> bool:
        return rule.access != "write" or not any(
            rule.path.is_relative_to(f.path) for f in forbidden
        )

    return [
        *(rule if stands(rule) else Rule(rule.path, "reveal") for rule in granted),
        *(rule for rule in keys if rule.path not in opened),
        *(rule for rule in protected if Rule(rule.path, "write") not in granted),
        *rules("hide", [*_own_keys(ctx), *_listed(ctx, "denyRead"), *_ruled_out(ctx, "read")]),
        *forbidden,
    ]


def _guarded(folders: Sequence[Path], repositories: Sequence[Path]) -> list[Path]:
    return [
        *(folder / name for folder in folders for name in _AGENT_FILES),
        *(folder / ".git" for folder in folders if os.path.isfile(folder / ".git")),
        *(path for git in repositories for path in _git_files(git)),
    ]


def _listed(ctx: Context, key: str) -> Iterator[str]:
    """In a worktree, a relative path is allowed in the copy, and denied in the original too."""
    listed, here = entries(ctx, f"filesystem.{key}"), workspace(ctx)
    for folder in dict.fromkeys([here, ctx.project] if key.startswith("deny") else [here]):
        yield from expand(listed, folder)


def _ruled_out(ctx: Context, access: Literal["read", "write"]) -> list[str]:
    permissions = ctx.find(Permissions)
    found = expand(permissions.denied_paths(access) if permissions else (), ctx.project)
    return [p for p in found if os.path.basename(p) not in BUILD_FOLDERS or not os.path.isdir(p)]


def _own_keys(ctx: Context) -> Iterator[Path]:
    yield from ctx.home.glob("credentials*")
    yield ctx.home / ".env"
    for key, setting in ctx.settings.declared.items():
        if setting.secret:
            yield from (layer.path for _value, layer in ctx.settings.sources(key) if layer.path)


def _sockets(ctx: Context) -> list[Path] | None:
    allowed = ctx.settings["sandbox.network.allowUnixSockets"]
    if allowed is True or ctx.settings["sandbox.network.allowAllUnixSockets"]:
        return None
    patterns = entries(ctx, "network.allowUnixSockets") if allowed else []
    return [Path(path).resolve() for path in expand(patterns, ctx.project)]


def _git_folders(folder: Path) -> list[Path]:
    """Where a commit in `folder` writes. A `.git` file counts only if its target points back."""
    marker = next(
        (p / ".git" for p in (folder, *folder.parents) if os.path.exists(p / ".git")), None
    )
    if marker is None or marker.is_symlink():
        return []
    if marker.is_dir():
        return [marker]
    with suppress(OSError, ValueError):
        own = _named_in(marker, "gitdir:")
        if (own / "gitdir").is_file():
            linked = _named_in(own / "gitdir") == marker and own.parent.name == "worktrees"
            return [own.parent.parent] if linked else []
        for line in (own / "config").read_text("utf-8").splitlines():  # a submodule
            key, _equals, value = (word.strip() for word in line.partition("="))
            if key == "worktree" and (own / value).resolve() == marker.parent:
                return [own]
    return []


def _named_in(file: Path, prefix: str = "") -> Path:
    return (file.parent / os.fsdecode(file.read_bytes()).removeprefix(prefix).strip()).resolve()


def _git_files(git: Path) -> Iterator[Path]:
    yield from (git / name for name in GIT_FILES)
    for worktree in git.glob("worktrees/*/"):
        yield from (worktree / name for name in ("config.worktree", "commondir"))
    for head in (*git.glob("modules/*/HEAD"), *git.glob("modules/*/*/HEAD")):
        if head.parent.name != "logs":
            yield from _git_files(head.parent)
