"""Takes a command line apart, looking through wrappers and into the commands that others run."""

import os
import re
from collections.abc import Iterator, Sequence

from deepcode_builtin.policy.parts import ON_FILES, UNKNOWN, Act, Part
from deepcode_builtin.policy.shell import git
from deepcode_builtin.policy.shell.guess import Guess
from deepcode_builtin.policy.shell.kinds import (
    action_of,
    prefix_of,
    respellings,
    risks_of,
    runner_length,
)
from deepcode_builtin.policy.shell.programs import acts_of, find_roots
from deepcode_builtin.policy.shell.syntax import Command, Walk
from deepcode_builtin.policy.shell.words import Arguments, Found, Unknown, Word, expand, on_file

MAX_NESTING = 8
MAX_LINE_CHARS = 1_000_000
_SYSTEM = ("/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_SAFE_VARIABLE = re.compile(
    r"(CI|LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|COLUMNS|NO_COLOR|FORCE_COLOR|DEBUG|NODE_ENV|RUST_LOG"
    r"|RUST_BACKTRACE|PYTHON(UNBUFFERED|DONTWRITEBYTECODE|UTF8|HASHSEED)|GOOS|GOARCH|CGO_ENABLED)"
    r"=[\w.,:*/=-]*|(GIT_)?PAGER=(cat)?"
)
# No program reads these from the environment.
_SHELL_VARIABLE = re.compile(r"(?!npm_|\w*_proxy)([a-z_][a-z\d_]*|[A-Z]|FILE|DIR)\+?=.*", re.DOTALL)
# Each takes the options that match, and then runs the rest of its words as they are.
_WRAPPERS = {
    "timeout": r"( (-[ks] ?\w+|--(signal|kill-after)=\w+|--foreground))* [\d.]+\w?",
    "time": r"( -[pv])?",
    "nice": r"( -n ?-?\d+| -\d+)?",
    "stdbuf": r"( -[ioe] ?\w+)+",
    "xargs": r"( -[0rt]+| -[nPL] ?\d+| -I ?(\{\}|%)| --null| --no-run-if-empty)*",
    **dict.fromkeys(("nohup", "command", "builtin", "noglob", "env"), r"( --)?"),
}
_RUN_OTHERS = ("sudo", "doas", "exec", "coproc", "chroot", "strace", "parallel", "busybox")
_EXACT_ONLY = ("watch", "setsid", "ionice", "flock", *_WRAPPERS)
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_INLINE_CODE = re.compile(r"(\S*/)?(python[\d.]*|node|ruby|perl|php)( -\w+)*( -[cepr] | -$| - |$)")
_OPENED = re.compile(r"""(?:open|Path|read\w*)\(\s*\\?["']([^"'\\\n\0]{1,500})""")


def parts_of(line: str, cwd: str, depth: int = 0) -> list[Part]:
    """Each simple command and each redirect. An opaque part stands for what was not understood."""
    fits = depth <= MAX_NESTING and len(line) <= MAX_LINE_CHARS
    commands, clear = Walk(line).parse(cwd) if fits else ([], False)
    parts = [part for command in commands for part in _parts(command, depth)]
    if any(act.kind in ON_FILES and not act.target for part in parts for act in part.acts):
        parts += _guessed(line, cwd, depth)
    for command in commands:
        if command.words and _INLINE_CODE.match(" ".join(word.text for word in command.words)):
            acts = [a for name in _OPENED.findall(line) for a in on_file("read", name, command.cwd)]
            if acts := [act for act in acts if os.path.isfile(act.target)]:
                parts.append(Part(command.words[0].text, tuple(acts), shadow=True))
    if not clear:
        parts.append(Part(line, (UNKNOWN,), disguises=(line.strip(),), opaque=True))
    return list(dict.fromkeys(parts))


def _guessed(line: str, cwd: str, depth: int) -> Iterator[Part]:
    for command in Guess(line).parse(cwd)[0]:
        words = tuple(word for word in command.words if word.pattern or command.odd)
        for part in _parts(command._replace(words=words), depth):
            if acts := tuple(act for act in part.acts if act.kind in ON_FILES):
                yield Part(part.text, acts, shadow=True, guess=True)


def _parts(command: Command, depth: int) -> Iterator[Part]:
    settings = [word.text for word in command.assignments]
    if command.odd:
        yield Part(text := command.words[0].raw, (UNKNOWN,), (text,))
    elif command.words:
        yield from _run(command, command.words, settings, depth)
    else:
        for text in settings:
            if not (_SAFE_VARIABLE.fullmatch(text) or _SHELL_VARIABLE.fullmatch(text)):
                yield Part(text, (UNKNOWN,), (text, f"export {text}"))
    for operator, word in command.redirects:
        if operator.endswith("&") and word.known and re.fullmatch(r"\d+-?|-", word.text):
            continue
        kind = "write" if ">" in operator else "read"
        acts = [a for name in expand(word, command.cwd) for a in on_file(kind, name, command.cwd)]
        if acts:
            yield Part(f"{operator} {word.raw}", tuple(acts))


def _run(
    command: Command, words: Sequence[Word], settings: list[str], depth: int, found: str = ""
) -> Iterator[Part]:
    """The parts of one simple command. `found` is the folder that `{}` stands for."""
    cwd, disguises = command.cwd, [" ".join([*settings, *(word.text for word in words)])]
    piped: list[str] = []
    while count := _wrapper_length(words):
        wrapper, words = [word.text for word in words[:count]], words[count:]
        disguises.append(" ".join([*wrapper, *(word.text for word in words)]))
        if _program(wrapper[0]) == "xargs":
            piped = [Found(".") if _lists_files(command.feeder) else Unknown()]
            if mark := re.search(r"-I ?(\S+)", " ".join(wrapper)):
                words = [w._replace(known=False) if mark[1] in w.text else w for w in words]
        while _program(wrapper[0]) == "env" and words[1:] and re.match(r"\w+=", words[0].text):
            settings, words = [*settings, words[0].text], words[1:]
    texts = [word.text for word in words]
    path, *arguments = [name for word in words for name in _values(word, cwd, found)]
    arguments += piped
    name, base = _program(path), os.path.basename(path)
    unsafe = [text for text in settings if not _SAFE_VARIABLE.fullmatch(text)]
    if name == "read" and unsafe == ["IFS="]:
        unsafe = []
    spelled = " ".join([*unsafe, *texts])
    bare = [base, *(git.split(arguments)[1] if base == "git" else texts[1:])]
    plain = " ".join(bare)
    disguises += respellings(bare)
    disguises += [" ".join(texts), plain, " ".join([base, *texts[action_of(texts) :]])]
    opaque = isinstance(path, Unknown) or depth > MAX_NESTING
    exact = name in _EXACT_ONLY or (name == "find" and bool({"-delete", *_FIND_RUNS} & set(texts)))

    inner: list[Part] = []
    script = _script(base, arguments)
    if script is not None:
        opaque |= isinstance(script, Unknown)
        inner, acts = parts_of(script, cwd, depth + 1), [] if name in ("sh", "bash") else [UNKNOWN]
    elif base == "git":
        acts = git.acts_of_git(arguments, cwd)
    else:
        acts = acts_of(base, arguments, cwd)
    if base == "rm":
        acts += _emptied_folders(words[1:], cwd)
    if name == "find" and not opaque:
        inner = list(_found(command, words, find_roots(arguments), depth))
    elif name in (*_RUN_OTHERS, *_EXACT_ONLY) and acts and depth < 2:
        # Which word starts the command depends on options that we do not know, so any may.
        starts = [i for i in range(1, min(len(words), 8)) if words[i].known and texts[i][:1] != "-"]
        inner = [p for i in starts for p in _run(command, words[i:], [], depth + 1)]
        inner = [part._replace(shadow=True) for part in inner]
    elif 0 < (start := runner_length(texts)) < len(words):
        disguises.append(" ".join(texts[start:]))
    if unsafe or opaque or name != base:
        acts = [*acts, UNKNOWN]
    risks = risks_of(plain)
    if {"install", "download"} & set(risks) and all(act.kind != "network" for act in acts):
        acts = [*acts, Act("network")]
    prefix = "" if exact or opaque or script or "destructive" in risks else prefix_of(texts)
    yield Part(
        spelled,
        tuple(dict.fromkeys(acts)),
        (spelled, " ".join([*unsafe, *(word.raw for word in words)])),
        tuple(disguises),
        risks,
        prefix and " ".join([*unsafe, prefix]),
        exact,
        opaque=opaque,
    )
    yield from inner


def _program(path: str) -> str:
    """The program's name, if it is the system's own; `./ls` is not."""
    folder, name = os.path.split(path)
    return name if folder in _SYSTEM else path


def _values(word: Word, cwd: str, found: str) -> list[str]:
    if found and "{}" in word.text:
        return [found if word.text == "{}" else Unknown(word.text)]
    return expand(word, cwd)


def _wrapper_length(words: Sequence[Word]) -> int:
    """How many words at the start only say how the rest is run."""
    if (options := _WRAPPERS.get(_program(words[0].text))) is None:
        return 0
    for count in range(1, min(len(words), 10)):
        given = "".join(f" {word.text}" for word in words[1:count])
        plain = all(word.known and " " not in word.text for word in words[:count])
        if plain and re.fullmatch(options, given) and not words[count].text.startswith("-"):
            return count
    return 0


def _script(name: str, arguments: Sequence[str]) -> str | None:
    """The command line that `sh -c`, `eval` or `watch` is given."""
    if name in ("eval", "watch"):
        script = " ".join(arguments if name == "eval" else Arguments(arguments, "-n").operands)
        return Unknown(script) if any(isinstance(word, Unknown) for word in arguments) else script
    if name == "trap" and len(arguments) > 1 and not arguments[0].startswith("-"):
        return arguments[0]
    if name in ("sh", "bash", "zsh", "dash"):
        while arguments[1:] and re.fullmatch(r"-[eux]+|-[eux]*o|pipefail", arguments[0]):
            arguments = arguments[1:]
        if not arguments or arguments[0] in ("-", "-s"):
            return Unknown()  # it runs what it is fed
        options, script = [*arguments, "-"][:2]
        if re.fullmatch(r"-[leux]*c[leux]*", options) and not script.startswith(("-", "+")):
            return Unknown(script) if isinstance(script, Found) else script
    return None


def _found(command: Command, words: Sequence[Word], roots: list[str], depth: int) -> Iterator[Part]:
    """The commands of `find -exec`."""
    texts = [word.text for word in words]
    for start in (i + 1 for i, text in enumerate(texts) if text in _FIND_RUNS):
        ends = (
            i
            for i in range(start, len(texts))
            if texts[i] == ";" or texts[i - 1 : i + 1] == ["{}", "+"]
        )
        inner = words[start : next(ends, len(texts))]
        where = command._replace(cwd="" if "dir" in texts[start - 1] else command.cwd, feeder=None)
        for root in roots if inner else ():
            found = root if isinstance(root, Unknown) else Found(root)
            yield from (
                p._replace(exact=True, prefix="") for p in _run(where, inner, [], depth + 1, found)
            )


def _lists_files(command: Command | None) -> bool:
    """Whether all that it prints is the names of files below its working folder."""
    if command is None or not command.words or not all(word.known for word in command.words):
        return False
    name, *words = [word.text for word in command.words]
    if any(word.startswith(("/", "~")) or ".." in word.split("/") for word in words):
        return False
    if name in ("head", "tail", "sort") or (name == "grep" and words[:1] == ["-v"]):
        given = Arguments(words, "-n")
        filters = len(given.operands) == (name == "grep") and given.only(
            "-n -v -u -r -E" + " -0 -1 -2 -3 -5"
        )
        return filters and _lists_files(command.feeder)
    if name == "find":
        return not {"-printf", "-ls", *_FIND_RUNS} & set(words)
    if name in ("grep", "rg"):
        return Arguments(words, "-e -g -t").has("-l --files") and not Arguments(words).has(
            "--label"
        )
    return name == "git" and words[:1] == ["ls-files"] and Arguments(words).only("-z -m")


def _emptied_folders(words: Sequence[Word], cwd: str) -> list[Act]:
    """`rm -r folder/*` is as good as deleting the folder."""
    if not Arguments([word.text for word in words]).has("-r -R --recursive"):
        return []
    starred = [w for w in words if w.known and (w.pattern == "*" or w.pattern.endswith("/*"))]
    folders = [
        name for w in starred for name in expand(w._replace(pattern=f"{w.pattern[:-1]}."), cwd)
    ]
    return [act for name in folders for act in on_file("delete", name, cwd)]
