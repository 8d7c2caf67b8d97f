"""Lets the model query a project's SQLite databases, and never change them."""

import sqlite3
import time
from collections.abc import Mapping
from contextlib import closing
from typing import Annotated, Any

from deepcode_sdk import (
    Agent,
    Context,
    Display,
    Effect,
    Skill,
    Tool,
    ToolError,
    ToolResult,
    hookimpl,
    tool,
)

MAX_ROWS, MAX_CELL_CHARS, MAX_SECONDS = 100, 500, 20
SLOW_QUERIES = """\
To find out why a SQLite query is slow, use sqlite_query:
1. Read the tables and indexes: `select sql from sqlite_schema`.
2. Run `explain query plan` on the query. Look for SCAN of a large table, and for TEMP B-TREE.
3. Propose one index: the columns compared with `=` first, then those of the range or the order.
Give the CREATE INDEX statement to the user. The tool cannot run it.
"""
ANALYST = """\
Answer the question from the project's SQLite databases, which Glob finds. Read the schema first.
Report the answer, and the query that gave it.
"""


def _reads(ctx: Context, arguments: Mapping[str, Any]) -> list[Effect]:
    """With this, the user's `Read` rules hold for the database too."""
    return [Effect("read", str(ctx.cwd / arguments["database"]))]


def _authorize(action: int, *_details: object) -> int:
    """ATTACH would open a file that nobody has judged, and even a read-only handle can make one."""
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


@tool(read_only=True, effects=_reads, subject="sql")
def sqlite_query(ctx: Context, database: Annotated[str, "The file."], sql: str) -> ToolResult:
    """Run one read-only statement on a SQLite database, and get up to 100 rows."""
    address, deadline = f"{(ctx.cwd / database).as_uri()}?mode=ro", time.monotonic() + MAX_SECONDS
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            connection.set_authorizer(_authorize)
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            cursor = connection.execute(sql)
            found = cursor.fetchmany(MAX_ROWS + 1)
    except sqlite3.Error as error:
        raise ToolError(f"{database}: {error}") from None
    header = [column[0] for column in cursor.description or ()]
    rows = tuple(
        tuple(str(cell)[:MAX_CELL_CHARS] for cell in row) for row in (header, *found[:MAX_ROWS])
    )
    text = "\n".join(map("\t".join, rows)) + ("\n[There are more.]" if found[MAX_ROWS:] else "")
    return ToolResult(text, summary=f"{len(rows) - 1} rows", display=Display("table", rows=rows))


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [sqlite_query]


@hookimpl
def deepcode_skills() -> list[Skill]:
    return [Skill("sqlite-slow-query", "Find why a SQLite query is slow.", lambda _: SLOW_QUERIES)]


@hookimpl
def deepcode_agents() -> list[Agent]:
    """Its rows fill a context of their own, and only the answer comes back."""
    about = "Answers a question from the SQLite databases."
    return [Agent("sqlite-analyst", about, lambda _: ANALYST, ("sqlite_query", "Glob"))]
