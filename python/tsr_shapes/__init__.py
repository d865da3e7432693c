"""Adds tsr's report under the traceback of a shape, dtype or device error.

Use `%load_ext tsr_shapes` in IPython, `tsr_shapes.install()` in a script, or `python -m tsr_shapes train.py`.
"""

from __future__ import annotations

import sys
from types import TracebackType
from typing import Any

__all__ = ["install"]


def _explain(error: BaseException, history: Any = None) -> None:
    """Whatever goes wrong here, the user's own traceback is all that they see."""
    try:
        # A `json.py` of the user's must not be taken for Python's.
        path, sys.path = sys.path, [each for each in sys.path if each.startswith((sys.prefix, sys.base_prefix))]
        try:
            from tsr_shapes._report import report_for
        finally:
            sys.path = path
        if report := report_for(error, history):
            sys.stderr.write(f"\ntsr: {report}")
    except (Exception, KeyboardInterrupt):
        pass


class _Hook:
    def __init__(self) -> None:
        self.earlier = sys.excepthook

    def __call__(self, kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        self.earlier(kind, error, traceback)
        _explain(error)


class _History:
    """The cells of an IPython shell."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        # By the number of each cell that has failed, the first line that did not run.
        self.stops: dict[int, int] = {}

    def after_cell(self, result: Any) -> None:
        if result is not None and result.error_in_exec is not None:
            _explain(result.error_in_exec, self)


_histories: list[_History] = []


def load_ipython_extension(shell: Any) -> None:
    if not _histories:
        _histories.append(_History(shell))
        shell.events.register("post_run_cell", _histories[0].after_cell)


def unload_ipython_extension(shell: Any) -> None:
    if _histories:
        shell.events.unregister("post_run_cell", _histories.pop().after_cell)


def install() -> None:
    """Explains the exception that ends this program or, in IPython, a cell."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell is not None:
        load_ipython_extension(shell)
    elif not isinstance(sys.excepthook, _Hook):
        sys.excepthook = _Hook()
