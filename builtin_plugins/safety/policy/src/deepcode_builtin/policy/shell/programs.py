"""What well-known programs do to files, judged with their flags. Any other is unknown."""

import os
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from deepcode_builtin.policy.parts import UNKNOWN, Act, everything
from deepcode_builtin.policy.paths import git_ignores
from deepcode_builtin.policy.shell.words import Arguments, Found, Unknown, on_file


class _Reader(NamedTuple):
    """Flags whose values are `text` or `files` to read, and `unsafe` ones, which write or run
    something. With `script`, the first operand is no file unless one of those flags is given."""

    text: str = ""
    files: str = ""
    unsafe: str = ""
    script: str = ""
    kind: str = "read"
    most: int | None = None


_GREP = "-e -A -B -C -m --regexp --context --after-context --before-context --max-count"
_LISTS = "--files0-from --files-from"
_READERS = {
    **dict.fromkeys(("cat", "rev", "cmp", "comm", "zcat", "cksum", "hexdump"), _Reader()),
    **dict.fromkeys(("md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum", "md5"), _Reader()),
    **dict.fromkeys(("head", "tail", "strings"), _Reader("-n -c --lines --bytes")),
    **dict.fromkeys(("fold", "fmt", "expand", "nl"), _Reader("-w")),
    **dict.fromkeys(("realpath", "readlink", "df"), _Reader(kind="list")),
    **dict.fromkeys(
        ("grep", "egrep", "fgrep"),
        _Reader(
            f"{_GREP} -d --include --exclude --exclude-dir", "-f", script="-e -f --regexp --file"
        ),
    ),
    "rg": _Reader(
        f"{_GREP} -g -t -T -r -M -j -E -d --glob --iglob --type --type-not --replace --max-depth"
        " --sort --color",
        "-f",
        "--pre --hostname-bin",
        "-e -f --regexp --file --files --type-list",
    ),
    "fd": _Reader(
        "-e -t -d -E --extension --type --max-depth --exclude",
        unsafe="-x -X --exec --exec-batch",
        script="--search-path",
        kind="list",
    ),
    "ls": _Reader("--ignore", kind="list"),
    "tree": _Reader("-L -I -P", unsafe="-o -R", kind="list"),
    "du": _Reader("-d --max-depth --exclude", unsafe=_LISTS, kind="list"),
    "stat": _Reader("-c --format --printf", kind="list"),
    "wc": _Reader(unsafe=_LISTS, kind="list"),
    "file": _Reader(unsafe=f"-C -f -m --compile {_LISTS}", kind="list"),
    "cut": _Reader("-d -f -c -b --delimiter --output-delimiter"),
    "paste": _Reader("-d"),
    "join": _Reader("-t"),
    "tac": _Reader("-s"),
    "column": _Reader("-s -o"),
    "od": _Reader("-A -t -N -j"),
    "diff": _Reader("-x -I --exclude", "-X"),
    "base64": _Reader("-w", unsafe="-o --output"),
    "sort": _Reader("-k -t -S", unsafe=f"-o -T --output --compress-program {_LISTS}"),
    "uniq": _Reader("-f -s -w", most=1),
    "xxd": _Reader("-l -s -c -g", most=1),
    "jq": _Reader("--indent", unsafe="-f -L --from-file", script="--from-file"),
    "awk": _Reader("-F -v", script="-f"),
    "sed": _Reader("-e --expression", script="-e --expression"),
}
# They can do more than read, so they need approval, but path rules bind the files that they name.
_VIEWERS = {
    *("less", "more", "bat", "batcat", "view", "vi", "vim", "nano", "zless", "zgrep", "bzcat"),
    *("xzcat", "gawk", "mawk", "yq", "iconv", "shuf", "pr", "base32", "split", "ag", "ack", "dd"),
}
_REWRITERS = ("truncate", "shred", "unlink", "perl")
_INERT = {
    *("echo", "true", "false", ":", "pwd", "whoami", "id", "uname", "arch", "nproc", "uptime"),
    *("basename", "dirname", "seq", "sleep", "expr", "tr", "which", "whereis", "type", "exit"),
    *("free", "groups", "locale", "getconf", "lscpu", "sw_vers", "pgrep", "cal", "wait", "tty"),
    *("break", "continue", "popd"),
}
# Whole command lines, so that no other flag can slip in.
_QUERIES = re.compile(
    r"(python[\d.]*|pip3?|uv|node|npm|bun|deno|ruby|perl|php|rustc|cargo|gcc|g\+\+|cc|clang|make"
    r"|cmake|java|javac|docker|git|gh|bash|tsc|ruff|pytest|psql|sqlite3|curl) --version"
    r"|(node|npm|ruby|php) -v|python[\d.]* -V|javac? -version|go version|go env( [A-Z]\w+)*"
    r"|(uv )?pip3? (list|freeze|show( \w[\w.-]*)+)|npm (ls|list)( --depth[= ]\d+| [@\w][\w@/.-]*)*"
    r"|hostname|date( -[uR]| -I\w*| --iso-8601\S*)*( \+.*)?|command -[vV]( [\w.+-]+)+"
    r"|ps( -?(aux|auxww|ef|ax|A)| -[po] [\w,=%]+| --sort=\S+)*|set( [-+][euxo]+| pipefail)+"
    r"|read( -r)?( [a-z_]+)*|printenv( (PATH|HOME|SHELL|LANG|USER|VIRTUAL_ENV))+",
    re.DOTALL,
)
_SED_ADDRESS = r"(?:\d+(?:~\d+)?|\$|\+\d+|/(?:\\.|[^/\\\n])*/I?)"
_SED_STEP = re.compile(
    rf"[\s;]*(?:{_SED_ADDRESS}(?:\s*,\s*{_SED_ADDRESS})?)?\s*!?\s*(?:[{{}}]|[pPdDnNgGhHxlqQ=]\d*"
    r"|[aic][ \\][^\n]*\Z|[sy]([/|#,:@!])(?:(?:\\.|(?!\1)[^\\\n])*\1){2}[gpiImM\d]*)[\s;]*"
)
_AWK_UNSAFE = re.compile(r"system|getline|ENVIRON|ARG[VC]|SYMTAB|@|\\\n|print.*[>|]", re.DOTALL)
_FIND_UNSAFE = ("-delete", "-fls", "-fprint", "-fprint0", "-fprintf", "-files0-from", "-f")
_FIND_FILTERS = ("-name", "-iname", "-path", "-ipath", "-regex", "-mtime", "-mmin", "-empty")
_CURL_VALUED = "-H -m -A --header --max-time --connect-timeout --retry"
_CURL_PLAIN = "-s -S -L -f -i -I -v --silent --show-error --location --fail --head --compressed"
_CHANGERS = {
    "mkdir": "-p -v --parents",
    "touch": "-c -a -m",
    "tee": "-a --append",
    "rmdir": "-v",
    "rm": "-r -R -f -v -d -i --recursive --force",
    "cp": "-r -R -a -p -f -v -n -i --recursive",
    "mv": "-f -v -n -i",
}


def acts_of(name: str, words: Sequence[str], cwd: str) -> list[Act]:
    """What the program `name` would do with these arguments."""
    known = not any(isinstance(word, Unknown) for word in words)
    if name in _INERT or (known and _QUERIES.fullmatch(" ".join([name, *words]))):
        return []
    if name == "printf":
        return (
            [UNKNOWN] if words and (isinstance(words[0], Unknown) or words[0][:2] == "-v") else []
        )
    if name in ("test", "["):
        return [UNKNOWN] if "-v" in words or isinstance(next(iter(words), ""), Unknown) else []
    if name in ("cd", "pushd"):
        target = words[-1] if words else os.path.expanduser("~")
        return on_file("list", Unknown() if target == "-" else target, cwd)
    if name in _READERS:
        return _reader(name, words, cwd)
    if name in _CHANGERS:
        return _changer(name, Arguments(words), cwd)
    if name in _VIEWERS or name in _REWRITERS:
        return [*_on_named_files(name, words, cwd), UNKNOWN]
    if name in ("curl", "wget"):
        return _download(name, Arguments(words, _CURL_VALUED))
    return _find(words, cwd) if name == "find" else [UNKNOWN]


def _on_named_files(name: str, words: Sequence[str], cwd: str) -> list[Act]:
    given, acts = Arguments(words, "-e -E" if name == "perl" else ""), []
    writes = given.has("-i") if name == "perl" else name in _REWRITERS
    for word in given.operands if name != "perl" or given.has("-n -p") else ():
        kind = "write" if writes or word.startswith("of=") else "read"
        acts += on_file(kind, re.sub(r"^[io]f=", "", word), cwd)
    return [act for act in acts if os.path.isfile(act.target)]


def find_roots(words: Sequence[str]) -> list[str]:
    rest = [word for word in words if word not in ("-H", "-L", "-P", "-E", "--")]
    ends = (i for i, word in enumerate(rest) if word.startswith("-") or word in ("(", "!"))
    return rest[: next(ends, len(rest))] or ["."]


def _find(words: Sequence[str], cwd: str) -> list[Act]:
    acts = [act for root in find_roots(words) for act in on_file("list", root, cwd)]
    if "-delete" in words:
        # Without a filter it takes the folder itself; with one, only something inside.
        inside = "…" if set(words) & set(_FIND_FILTERS) else ""
        roots = (os.path.join(act.target, inside) for act in acts if act.target)
        acts += [Act("delete", root, everything) for root in list(roots)]
    unsafe = any(word in _FIND_UNSAFE or isinstance(word, Unknown) for word in words)
    return [*acts, UNKNOWN] if unsafe else acts


def _reader(name: str, words: Sequence[str], cwd: str) -> list[Act]:
    reader = _READERS[name]
    given = Arguments(words, f"{reader.text} {reader.files}")
    scripts, files = given.values(reader.script), list(given.operands)
    if reader.script and not scripts:
        scripts, files = files[:1], files[1:]
    unsafe = given.has(reader.unsafe) or len(files) > (reader.most or len(files))
    if not given.known and name in ("ls", "wc", "stat", "du"):
        files = [file for file in files if not isinstance(file, Unknown)]  # it learns only sizes
    elif not given.known:
        unsafe = unsafe or bool(reader.unsafe or reader.script or reader.most)
    acts: list[Act] = []
    if name == "sed":
        plain = "-n -E -r -e -s -u -z -i --quiet --expression --regexp-extended --in-place"
        if given.has("-i --in-place"):
            if scripts == [""]:  # BSD's `-i ''`
                scripts, files = files[:1], files[1:]
            acts += [act for file in files for act in on_file("write", file, cwd)]
        suffixed = any(re.match(r"-\w*i.|--in-place=", word) for word in words)
        unsafe |= suffixed or not given.only(plain) or not all(map(_plain_sed, scripts))
    elif name == "awk":
        unsafe |= not given.only("-F -v") or any(map(_AWK_UNSAFE.search, scripts))
    elif name == "jq":
        unsafe |= any(re.search(r"(?<![.\w])(env|import|include)\b|\$ENV", word) for word in words)
    below = _reach(name, given, cwd, files in ([], ["."]))
    if not files and (below or name in ("ls", "tree", "du", "fd")):
        files = ["."]
    texts = reader.text.split()
    files += [value for flag, value in given.flags if value and flag not in texts]
    kind = "list" if name == "rg" and ("--files", "") in given.flags else reader.kind
    acts += [act for file in files for act in on_file(kind, file, cwd, below)]
    return [*acts, UNKNOWN] if unsafe else acts


def _reach(name: str, given: Arguments, cwd: str, at_top: bool) -> Callable[[str], bool] | None:
    """Which files below a folder a search would open."""
    if name == "diff":
        return everything
    if name == "rg":
        if given.has("-u -. --hidden --unrestricted --no-ignore --no-ignore-vcs"):
            return everything
        # A glob brings back the hidden and ignored files that it names.
        globs = [glob.rpartition("/")[2].lower() for glob in given.values("-g --glob --iglob")]
        globs = ["*" if "{" in glob else glob for glob in globs]
        ignores = cache(lambda: git_ignores(cwd))

        def searches(path: str) -> bool:
            named = any(fnmatchcase(part.lower(), g) for part in path.split("/") for g in globs)
            return named or not ("/." in f"/{path}" or (at_top and ignores()(path)))

        return searches
    if not name.endswith("grep") or not given.has("-r -R -d --recursive --dereference-recursive"):
        return None
    only, files, folders = (
        [value for flag, value in given.flags if flag == wanted]
        for wanted in ("--include", "--exclude", "--exclude-dir")
    )

    def opens(path: str) -> bool:
        *parents, last = path.split("/")
        if any(fnmatchcase(parent, pattern) for parent in parents for pattern in folders):
            return False
        included = any(fnmatchcase(last, pattern) for pattern in only)
        if files:
            return included or not any(fnmatchcase(last, pattern) for pattern in files)
        return included or not only

    return opens


def _plain_sed(script: str) -> bool:
    """Whether the script neither reads nor writes other files, nor runs anything."""
    position = 0
    while step := _SED_STEP.match(script, position):
        position = step.end()
        # Some seds let a bracket hold the delimiter, and so would split the step differently.
        if re.search(rf"\[\^?\]?[^\]]*{re.escape(step[1] or '/')}", step[0].replace("\\[", "")):
            return False
    return position == len(script)


def _changer(name: str, given: Arguments, cwd: str) -> list[Act]:
    acts = [] if given.known and given.only(_CHANGERS[name]) else [UNKNOWN]
    if name in ("cp", "mv") and given.operands:
        *sources, target = given.operands
        into = not isinstance(target, Unknown) and os.path.isdir(os.path.join(cwd, target))
        for source in sources:
            acts += on_file("read", source, cwd, everything)
            acts += on_file("delete", source, cwd, everything) if name == "mv" else []
            made = os.path.join(target, os.path.basename(source.rstrip("/"))) if into else target
            acts += on_file("write", made, cwd, everything)
            if made.endswith("/.") or isinstance(source, Found):  # it may hold any protected name
                acts.append(UNKNOWN)
        return acts
    for file in given.operands:
        if name not in ("rm", "rmdir"):
            acts += on_file("write", file, cwd)
        elif isinstance(file, Found):
            acts += [*on_file("delete", Found(os.path.join(file, "…")), cwd), UNKNOWN]
        else:
            acts += on_file(
                "delete", file, cwd, everything if given.has("-r -R --recursive") else None
            )
    return acts


def _download(name: str, given: Arguments) -> list[Act]:
    urls = [word for word in given.operands if word.startswith(("http://", "https://"))]
    plain = name == "curl" and given.known and given.only(f"{_CURL_VALUED} {_CURL_PLAIN}")
    plain = plain and urls == given.operands and not any(v[:1] == "@" for _, v in given.flags)
    return [*(Act("network", url) for url in urls or [""]), *([] if plain else [UNKNOWN])]
