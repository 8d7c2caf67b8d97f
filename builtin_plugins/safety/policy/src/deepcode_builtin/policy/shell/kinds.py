"""Names the risky kinds of command, and finds the short rule that stands for a command."""

import re
from collections.abc import Iterator, Sequence

from deepcode_builtin.policy.shell.words import Arguments

_PYTHON = r"(?:\S*/)?python[\d.]*(?: -[BbdEIOPqsSuv]+| -[WX] ?\S+)*"
_RUNNERS = rf"(?:uv|poetry|pdm|pipenv) run|npx|bunx|uvx|bundle exec|{_PYTHON} -m"
_RUNNER_OPTION = r"(?:--(?:with|python|extra|group|project|directory|package|from)|-p) \S+|-\S+"
_RUNNER = rf"(?:(?:{_RUNNERS}) (?:(?:{_RUNNER_OPTION}) )*)*"
# They take no value, so the word after one is the program or its action.
_SWITCH = re.compile(
    r"-[myqrs]|--(yes|quiet|silent|recursive|no-sync|frozen|locked|no-pager|\S+=\S+)|\+\w+"
)
_MAX_RESPELT = 20
_VALUED = ("-C", "--prefix", "--filter", "--dir", "--cwd", "--workspace", "--directory")
_RISKS = {
    "install": r"(uv )?(pip[\d.]*|pipx|conda|mamba|micromamba|poetry|pdm|pipenv|gem|bundle|cargo|go"
    r"|brew|apt|apt-get|dnf|yum|apk|composer) (-\S+ )*(install|add|sync|get|require|update|upgrade)"
    r"|uv (add|sync|tool install)|uv run(?!.* --no-sync)|uvx|yarn$"
    r"|(npm|pnpm|yarn|bun) (install|i|ci|add|update|upgrade|dlx)",
    "download": r"curl|wget|aria2c|git clone|docker pull|pip[\d.]* download",
    "dev-server": r"uvicorn|gunicorn|http\.server|http-server|flask( \S+)* run|fastapi (dev|run)"
    r"|(python[\d.]* )?\S*manage\.py runserver|streamlit run|vite(?! build)|(next|nuxt|astro) dev"
    r"|(npm|pnpm|yarn|bun) (run )?(dev|start|serve|preview)|rails (s|server)|php -S"
    r"|(mkdocs|jekyll|webpack|ng) serve|hugo server|jupyter (lab|notebook)",
    "destructive": r"rm( \S+)* (-[a-zA-Z]*[rR]\w*|--recursive)|shred|dd|mkfs\S*|truncate"
    r"|find( \S+)* -delete|git (clean|restore(?! --staged)|filter-branch|stash (drop|clear))"
    r"|git reset( \S+)* --hard|git checkout( \S+)* (--|\.|-f)|git branch( \S+)* -D"
    r"|git push( \S+)* (-f|--force\S*|--delete|\+\S+)|docker \w+ prune|kubectl delete"
    r"|terraform destroy",
}
_PATTERNS = {name: re.compile(rf"{_RUNNER}(?:{text})(?: |$)") for name, text in _RISKS.items()}
# How many words name the action: `git commit`, `gh pr view`.
_DEPTHS = {
    **dict.fromkeys(("git", "npm", "pnpm", "yarn", "bun", "deno", "cargo", "go", "uv", "pip"), 2),
    **dict.fromkeys(("pip3", "poetry", "pdm", "conda", "docker", "podman", "kubectl", "helm"), 2),
    **dict.fromkeys(("brew", "apt", "apt-get", "dotnet", "swift", "bundle", "gem", "composer"), 2),
    **dict.fromkeys(("terraform", "systemctl", "flutter", "dart", "rails", "mix", "pipx"), 2),
    **dict.fromkeys(("gh", "glab", "aws", "az", "gcloud", "npm run", "pnpm run", "yarn run"), 3),
    **dict.fromkeys(("bun run", "uv pip", "uv tool", "docker compose", "go mod"), 3),
}
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php|(ba|z|da)?sh|tsx|ts-node|source|\.")
_NEVER = {
    *("sudo", "doas", "su", "eval", "exec", "env", "xargs", "ssh", "scp", "rsync", "nc", "rm"),
    *("curl", "wget", "chmod", "chown", "ln", "kill", "pkill", "killall", "find", "awk", "sed"),
    *("npx", "bunx", "uvx", "printenv", "mv", "cp", "tee"),
}


def risks_of(text: str) -> tuple[str, ...]:
    return tuple(name for name, pattern in _PATTERNS.items() if pattern.match(text[:500]))


def respellings(words: Sequence[str]) -> Iterator[str]:
    """The command as people write it in a deny rule: `rm -rf x`, `git push --force origin`."""
    given = Arguments(words[1:])
    if words[0] == "rm" and given.has("-r -R --recursive"):
        for flags in ("-r", "-rf", "-fr") if given.has("-f --force") else ("-r",):
            yield from (f"rm {flags} {name}" for name in given.operands[:_MAX_RESPELT])
    elif words[0] == "git" and given.operands:
        flags_given = [flag for flag, _value in given.flags[:_MAX_RESPELT]]
        if words[1] == "push" and {"-f", "--force"} & set(flags_given):
            flags_given += "-f", "--force"
        yield from (" ".join(["git", words[1], f, *given.operands[1:]]) for f in flags_given)


def runner_length(words: Sequence[str]) -> int:
    """How many words, such as `uv run`, come before the program that is run."""
    runner = re.match(_RUNNER, " ".join(words[:12]))
    return len(runner[0].split()) if runner else 0


def action_of(words: Sequence[str]) -> int:
    """Where the sub-command is, as `test` in `npm --prefix web test`."""
    at = 1
    while words[0].rpartition("/")[2] in _DEPTHS and at < len(words):
        if words[at] not in _VALUED and not _SWITCH.fullmatch(words[at]):
            break
        at += 1 + (words[at] in _VALUED)
    return at


def prefix_of(words: Sequence[str]) -> str:
    """The first words of a command, if allowing all that start so is a fair reading of "always"."""
    start = runner_length(words)
    last = words[start - 1] if start else ""
    if start >= len(words) or (last.startswith("-") and not _SWITCH.fullmatch(last)):
        return ""
    program, action = words[start].rpartition("/")[2], start + action_of(words[start:])
    depth = _DEPTHS.get(" ".join([program, *words[action : action + 1]])) or _DEPTHS.get(program, 1)
    if _INTERPRETER.fullmatch(program):
        options = re.match(rf"{_PYTHON} ", " ".join(words[start : start + 8]))
        depth, action = 2, start + (len(options[0].split()) if options else 1)
    head = words[: action + depth - 1]
    named = [words[start], *head[action:]]
    if program in _NEVER or len(named) < depth or named[-1] in ("exec", "dlx", "eval"):
        return ""
    plain = all(re.fullmatch(r"[\w./@][\w./@:+-]*", word) for word in named)
    return " ".join(head) if plain and not re.search(r"[*$`]", "".join(head)) else ""
