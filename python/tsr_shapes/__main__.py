"""`python -m tsr_shapes SCRIPT [ARG...]` runs a script as `python SCRIPT [ARG...]` does."""

from __future__ import annotations

import builtins
import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from tsr_shapes import _explain, _Hook


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        print("usage: python -m tsr_shapes SCRIPT [ARG...]", file=sys.stderr)
        sys.exit(2)
    del sys.argv[0]
    path = os.path.join(os.getcwd(), sys.argv[0])
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as why:
        print(f"{sys.executable}: can't open file {path!r}: [Errno {why.errno}] {why.strerror}", file=sys.stderr)
        sys.exit(2)
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    script = sys.modules["__main__"] = ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(script).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins, __annotations__={})
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(script))
    except SystemExit:
        raise
    except BaseException as caught:
        error = caught.with_traceback(caught.__traceback__ and caught.__traceback__.tb_next)
    else:
        return
    sys.excepthook(type(error), error, error.__traceback__)
    if not isinstance(sys.excepthook, _Hook):
        _explain(error)
    # Python gives the exit status, and need not print the traceback again.
    sys.excepthook = lambda *_: None
    raise error


main()
