"""The user's own code in a traceback: its text, the statement that is running, and where each name was bound."""

from __future__ import annotations

import ast
import contextlib
import functools
import linecache
import os
import re
import traceback
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any

from tsr_shapes._values import is_users

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass
class Source:
    name: str
    text: str
    cell: int | None = None


@functools.lru_cache(maxsize=16)
def tree_of(code: str) -> ast.Module:
    """Magics are blanked out, so that each line keeps its number."""
    plain = re.sub(r"(?m)^([ \t]*)%time[ \t]+", r"\1", code)
    plain = re.sub(r"(?m)^([ \t]*)(?:[\w, ]+=\s*)?[%!?].*$", r"\1pass", plain)
    for text in (code, plain):
        with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    return ast.Module([], [])


@dataclass
class Call:
    """A frame of the user's code."""

    frame: FrameType
    source: Source
    statement: ast.stmt
    # The function or class around the statement, or else the module.
    scope: ast.AST

    @property
    def place(self) -> tuple[str, int]:
        return self.source.name, self.statement.lineno


def statements_in(scope: ast.AST) -> Iterator[ast.stmt]:
    """In their order, and without those of inner functions and classes."""
    for child in ast.iter_child_nodes(scope):
        if isinstance(child, ast.stmt):
            yield child
        if not isinstance(child, (*SCOPES, ast.expr)):
            yield from statements_in(child)


def _running(scope: ast.AST, line: int) -> tuple[ast.stmt, ast.AST] | None:
    around = [each for each in statements_in(scope) if each.lineno <= line <= (each.end_lineno or line)]
    if not around:
        return None
    inner = _running(around[-1], line) if isinstance(around[-1], SCOPES) else None
    return inner or (around[-1], scope)


def bindings(scope: ast.AST, before: float) -> dict[str, int]:
    """For each name, the line of the last statement before this one that binds it."""
    lines = {}
    if isinstance(scope, ast.FunctionDef):
        lines = {each.arg: scope.lineno for each in ast.walk(scope.args) if isinstance(each, ast.arg)}
    for statement in statements_in(scope):
        targets = getattr(statement, "targets", [getattr(statement, "target", None)])
        for node in (node for target in targets if target and statement.lineno < before for node in ast.walk(target)):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                lines[node.id] = statement.lineno
    return lines


def cells_of(shell: Any) -> dict[int, Source]:
    """IPython drops a cell's first lines if they are blank, and counts from the next."""
    texts = enumerate(re.sub(r"\A\s*\n", "", text) for text in shell.history_manager.input_hist_raw)
    return {number: Source(f"Cell In[{number}]", text, number) for number, text in texts if text}


def calls_in(error: BaseException, shell: Any, cells: dict[int, Source]) -> list[Call]:
    """The outermost comes first."""
    calls: list[Call] = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        path = frame.f_code.co_filename
        title = shell and shell.compile.format_code_name(path)
        if title:
            source = cells.get(int(re.sub(r"\D", "", title[1])))
        elif path == "<timed exec>" and cells:
            # The code of a `%%time` is compiled apart from its first line.
            source = cells[max(cells)]
            line = line + 1 if source.text.startswith("%%") else calls[-1].statement.lineno
            calls.clear()
        elif is_users(path):
            source = Source(os.path.abspath(path), "".join(linecache.getlines(path)))
        else:
            continue
        if source and (found := _running(tree_of(source.text), line)):
            calls.append(Call(frame, source, *found))
    return calls
