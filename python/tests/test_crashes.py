"""Runs real programs in real Python and a real kernel, with the wheel installed."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

CRASHES = dict(each.split("\n", 1) for each in Path(__file__).with_name("crashes.txt").read_text().split("\n=== ")[1:])
NAMES = [name for name, program in CRASHES.items() if "torch" not in program or importlib.util.find_spec("torch")]
CLASH = "import numpy as np\nx = np.ones(3)\nx + np.ones(4)\n"


def python(folder, program, *arguments):
    (folder / "main.py").write_text(program)
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False)


def explained(folder, program):
    return python(folder, program, "-m", "tsr_shapes", "main.py").stderr.partition("\ntsr: ")[2]


def in_a_kernel(folder, cells):
    """The outputs of the last cell. The first of these cells has the number 2."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, ["%load_ext tsr_shapes", *cells])))
    nbclient.NotebookClient(notebook, allow_errors=True, resources={"metadata": {"path": folder}}).execute()
    return notebook.cells[-1].outputs


def marked(program, mark):
    return [number for number, line in enumerate(program.splitlines(), 1) if line.endswith(mark)]


@pytest.mark.parametrize("name", NAMES)
def test_a_crash_in_a_script(folder, name):
    program = CRASHES[name]
    report = explained(folder, program)
    assert f"[main.py:{marked(program, '# fails')[0]}:" in report
    for line in marked(program, "# cause"):
        assert re.search(rf"^ *{line} │", report, re.MULTILINE), report


@pytest.mark.parametrize("name", NAMES)
def test_a_crash_in_a_kernel(folder, name):
    cells = CRASHES[name].split("# %%\n")
    error, *others = in_a_kernel(folder, cells)
    report = "".join(output.get("text", "") for output in others)
    assert error.output_type == "error"
    ((failing, line),) = [(at, line) for at, cell in enumerate(cells, 2) for line in marked(cell, "# fails")]
    assert f"[Cell In[{failing}]:{line}:" in report
    for at, cell in enumerate(cells, 2):
        for line in marked(cell, "# cause"):
            assert (f" {line} │" if at == failing else f"Cell In[{at}]:{line} │") in report


def test_cells_that_failed_and_magics_are_no_obstacle(folder):
    first = "\nimport numpy as np\nnames = !echo a\nx = np.ones(3)\nmissing\nx = np.ones(9)"
    *_, report = in_a_kernel(folder, [first, "x + np.ones(4)", "%%time\ny = 1\nx + np.ones(5)"])
    assert "[Cell In[4]:3:" in report.text
    assert "Cell In[2]:3 │" in report.text


@pytest.mark.parametrize(
    "program",
    [
        "import sys\nprint(sys.argv, sys.path, __name__, __file__, __spec__, sorted(globals()))\nsys.exit(7)",
        "raise ValueError('shapes 3 and 4')",
        "def f(:",
        "raise KeyboardInterrupt",
        "import numpy as np\nnp.linalg.inv(np.zeros((2, 2))) + np.ones(5)",
        "import numpy as np\nint('x') + np.ones(3) + np.ones(4)",
    ],
)
def test_anything_else_is_as_in_plain_python(folder, program):
    plain, ours = (python(folder, program, *way, "main.py", "-x", "a b") for way in ([], ["-m", "tsr_shapes"]))
    assert (ours.returncode, ours.stdout, ours.stderr) == (plain.returncode, plain.stdout, plain.stderr)


def test_the_report_follows_the_traceback_once(folder):
    program = "import tsr_shapes\ntsr_shapes.install()\ntsr_shapes.install()\n" + CLASH
    plain = python(folder, "\n\n\n" + CLASH, "main.py")
    for way in ([], ["-m", "tsr_shapes"]):
        ours = python(folder, program, *way, "main.py")
        traceback, report = ours.stderr.split("\ntsr: ")
        assert (ours.returncode, traceback) == (1, plain.stderr)
        assert "shape::broadcast" in report


def test_nothing_is_added_without_the_binary(folder):
    program = "import shutil\nshutil.which = lambda *_, **__: os.devnull\n" + CLASH
    plain, ours = (python(folder, "import os\n" + program, *way, "main.py") for way in ([], ["-m", "tsr_shapes"]))
    assert (ours.returncode, ours.stderr) == (1, plain.stderr)


def test_live_objects_run_no_code_and_their_text_stays_text(folder):
    spy = """
class Spy:
    def __getattribute__(self, name):
        print("asked for", name)
    __repr__ = __len__ = __eq__ = lambda self, *_: print("called")
import numpy
class Number(numpy.int64):
    __int__ = __index__ = lambda self: print("converted")
class Hidden:
    __dict__ = property(lambda self: print("read"))
number, hidden = Number(1), Hidden()
spy, text = Spy(), "'); open('made', 'w'); ('"
"""
    ours = python(folder, spy + CLASH, "-m", "tsr_shapes", "main.py")
    assert ours.stdout == ""
    assert "shape::broadcast" in ours.stderr
    assert "made" not in os.listdir(folder)


def test_a_crash_in_an_imported_module(folder):
    (folder / "helpers.py").write_text("import numpy as np\ndef project(x):\n    return x @ np.ones((4, 2))\n")
    report = explained(folder, "import pandas as pd, helpers\nhelpers.project(pd.read_csv('houses.csv').values)\n")
    assert "helpers.py:3:" in report
