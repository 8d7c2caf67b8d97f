"""Chooses files by Grep's `glob` and `type`."""

import re
from pathlib import PurePosixPath

from deepcode_sdk.files import Files

# Any other type is taken for an extension.
_TYPES = {
    "c": "*.[chH]",
    "clojure": "*.{clj,cljc,cljs}",
    "cmake": "{*.cmake,CMakeLists.txt}",
    "cpp c++": "*.{C,H,h,cc,hh,cpp,hpp,cxx,hxx,inl}",
    "csharp": "*.cs",
    "css": "*.{css,scss}",
    "docker dockerfile": "*Dockerfile*",
    "elixir": "*.{ex,exs,eex,heex}",
    "erlang": "*.{erl,hrl}",
    "fortran": "*.{f,F,f77,f90,F90,f95}",
    "golang": "*.go",
    "haskell": "*.{hs,lhs}",
    "html": "*.{htm,html,ejs}",
    "java": "*.{java,jsp,jspx,properties}",
    "js javascript": "*.{js,jsx,cjs,mjs,vue}",
    "julia": "*.jl",
    "jupyter": "*.ipynb",
    "kotlin": "*.{kt,kts}",
    "make makefile": "{*.mk,*.mak,[Mm]akefile,[Mm]akefile.*,GNUmakefile}",
    "md markdown": "*.{md,mdx,markdown}",
    "objc": "*.{h,m}",
    "ocaml": "*.{ml,mli}",
    "perl": "*.{pl,pm,t}",
    "powershell ps": "*.{ps1,psd1,psm1}",
    "protobuf": "*.proto",
    "py python": "*.{py,pyi}",
    "r": "*.{r,R,Rmd}",
    "ruby": "{*.rb,*.gemspec,Gemfile,Rakefile}",
    "rust": "*.rs",
    "scala": "*.{scala,sbt}",
    "sh bash shell": "{*.sh,*.bash,*.zsh,*.ksh,.bashrc,.zshrc,.profile}",
    "tf terraform": "*.{tf,tfvars}",
    "ts typescript": "*.{ts,tsx,cts,mts}",
    "yaml yml": "*.{yaml,yml}",
}
_PLAIN_NAME = re.compile(r"(?:[\w.*?-]|\{[\w.*?-]+(?:,[\w.*?-]+)+\})+")


class Selection:
    """`glob` may hold several globs, of which those that start with `!` exclude. They are relative
    to the searched folder, or to the working directory, from which `prefix` leads to it."""

    def __init__(self, files: Files, glob: str, kind: str, prefix: str) -> None:
        globs = re.findall(r"(?:\{[^{}]*\}|[^\s,])+", glob)
        included = [item for item in globs if item[0] != "!"]
        if included and " " in glob:
            included.append(glob)  # the space may be part of a name
        kind = kind.strip().lstrip("*.")
        named = (item for names, item in _TYPES.items() if kind.lower() in names.split())
        types = [next(named, f"*.{kind}")] if kind else []
        self._prefix = prefix
        self._groups = [[files.matcher(g) for g in group] for group in (included, types) if group]
        self._excluded = [files.matcher(g[1:].rstrip("/")) for g in globs if g[0] == "!"]
        last_parts = [item.rpartition("/")[2] for item in types or included]
        simple = all(_PLAIN_NAME.fullmatch(part) and "**" not in part for part in last_parts)
        self.name_globs = last_parts if simple else []
        """Globs for a file's own name that all wanted files match, to save ripgrep work."""

    def __call__(self, name: str) -> bool:
        forms = (name, self._prefix + name)
        if self._excluded:
            covered = (*forms, *map(str, PurePosixPath(name).parents[:-1]))
            if any(matches(form) for matches in self._excluded for form in covered):
                return False
        return all(
            any(matches(form) for matches in group for form in forms) for group in self._groups
        )
