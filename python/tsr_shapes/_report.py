"""Describes a crash to tsr, and gives its answer."""

from __future__ import annotations

import ast
import json
import math
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from typing import Any

from tsr_shapes._sources import Call, Source, bindings, calls_in, cells_of, tree_of
from tsr_shapes._values import OTHER, Describer, Json

SECONDS = 10
KINDS = RuntimeError, ValueError, IndexError, TypeError, AssertionError
# Of a deep recursion, only the innermost are described.
MOST_CALLS = 16


def _binary() -> str | None:
    """That of this environment comes first, whether or not that has been activated."""
    folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))]
    return shutil.which("tsr", path=os.pathsep.join(folders)) or shutil.which("tsr")


def _facts(call: Call, earlier: list[Source], describer: Describer) -> list[Json]:
    """`earlier` has the cells that share the scope of a call at the top level."""
    bound = {
        name: (each.name, line) for each in earlier for name, line in bindings(tree_of(each.text), math.inf).items()
    }
    bound |= {name: (call.source.name, line) for name, line in bindings(call.scope, call.statement.lineno).items()}
    mentioned = {word for each in (*earlier, call.source) for word in re.findall(r"\w+", each.text)}
    variables = [(name, value) for name, value in call.frame.f_locals.items() if name in mentioned]
    described = ((name, describer.describe(value)) for name, value in variables if not name.startswith("__"))
    facts = ({"name": name, "value": value} for name, value in described if value is not OTHER)
    return [fact | {"running": call.place, "bound": bound.get(fact["name"])} for fact in facts]


def _earlier_cells(cells: dict[int, Source], running: Call, history: Any) -> list[Source]:
    """Each as far as it has run."""
    earlier = []
    for number, cell in cells.items():
        if number < (running.source.cell or 0):
            lines = cell.text.splitlines(keepends=True)
            earlier.append(Source(cell.name, "".join(lines[: history.stops.get(number, len(lines) + 1) - 1]), number))
    return earlier


def _crash(error: BaseException, history: Any) -> Json:
    shell = history and history.shell
    cells = cells_of(shell) if shell else {}
    calls = calls_in(error, shell, cells)
    if not calls or not isinstance(calls[0].scope, ast.Module):
        return None
    outermost, failing = calls[0], calls[-1].statement
    if history:
        starts = [each.lineno for each in calls[0].scope.body if each.lineno <= outermost.statement.lineno]
        history.stops[outermost.source.cell] = starts[-1]
    # What the user raises on purpose is no error of a library's.
    if (
        isinstance(failing, (ast.Raise, ast.Assert))
        or not isinstance(error, KINDS)
        or not {"numpy", "torch"} & sys.modules.keys()
    ):
        return None
    earlier, describer = _earlier_cells(cells, outermost, history), Describer()
    # A comprehension or a lambda has a frame, but no statement of its own.
    own = [call for call in calls[1:] if call.frame.f_code.co_name == getattr(call.scope, "name", "<module>")]
    facts = [fact for call in reversed(own[-MOST_CALLS:]) for fact in _facts(call, [], describer)]
    facts += _facts(outermost, earlier, describer)
    script = outermost.source.name.removeprefix(os.path.join(os.getcwd(), ""))
    sources = [(cell.name, cell.text, cell.cell) for cell in earlier]
    return {
        "sources": [*sources, (script, outermost.source.text, outermost.source.cell)],
        "arguments": [] if shell else sys.argv[1:],
        "import_folders": [
            path
            for path in sys.path
            if os.path.isdir(path) and not path.startswith((sys.prefix, sys.base_prefix)) and "-packages" not in path
        ],
        "facts": facts,
        "outermost": outermost.place,
        "failing": (calls[-1].source.name, failing.lineno, failing.end_lineno),
        "message": str(error)[:4000],
    }


def report_for(error: BaseException, history: Any) -> str | None:
    binary, crash = _binary(), _crash(error, history)
    if binary is None or crash is None:
        return None
    command = [binary, "explain-crash", "--python", sys.executable]
    if sys.stderr.isatty() and not os.environ.get("NO_COLOR"):
        command += ["--color", "always"]
    cuda = sys.modules.get("torch.cuda")
    command += ["--device", "cuda" if cuda and cuda.is_initialized() else "cpu"]
    done = subprocess.run(
        command, input=json.dumps(crash), capture_output=True, encoding="utf-8", timeout=SECONDS, check=True
    )
    return done.stdout
