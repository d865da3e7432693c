#!/usr/bin/env python3
"""Converts acceptance suites from JSON lines to the case files that tests/cases/README.md describes.

Whatever the format cannot express is refused by name, and then nothing of that suite is written.
"""

from __future__ import annotations

import argparse
import base64
import json
import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Json = Any
PROJECT = Path(__file__).resolve().parent.parent
SCRIPT = "main.tsr"
USUAL_COMMAND = f"$ tsr run --json {SCRIPT}"
INDENT = "    "
WIDTH = 120
FLOAT_DTYPES = {"f16", "bf16", "f32", "f64"}
STEP_KEYS = {"cmd", "args", "argv", "source", "files", "expect", "then", "samples", "tolerance", "seconds"}
CASE_KEYS = STEP_KEYS | {"id", "note", "check"}
WORD_LISTS = {"stdout_has": "stdout has", "stderr_has": "stderr has", "output_lacks": "output lacks"}
LIMITS = {"max_stderr_lines": "stderr lines at most {}", "max_mb": "memory at most {} MB"}
EXPECT_KEYS = {"exit", "values", "prints", "errors", "warnings", "fix", "requires", "steps", "tensors"}
EXPECT_KEYS |= {"events", "files", *WORD_LISTS, *LIMITS}
PROJECT_TALK = re.compile(r"\b(SPEC|DESIGN)\b|§|[Aa]cceptance|\.\./shared|/work/|#\d|hand-labelled")

# `start:topic` puts the next case whose name has that start, and those after it, into that topic's file.
# In a suite that is not here, a case's topic is the first word of its name.
TOPICS = {
    "language": """statement:statements function:functions expression:expressions builtin:builtins show:showing
        pipe:pipes print:printing source:source error:errors repl:repl sibling:imports command:commands repl:repl""",
    "core": """headline:headline spelling:spellings torch:torch-spellings create:creating elementwise:elementwise
        promote:promotion-signed promote-u8:promotion-unsigned promote-f16:promotion-floats
        shape:shapes index:indexing assign:assigning share:sharing reduce:reductions product:products
        broadcast:broadcasting index:indexing assign:assigning reduce:reductions matmul:products chain:chains
        large:large refuses:refusals""",
    "errors": """broadcast:broadcasting matmul:matmul shape:shapes join:joining reduce:reductions out:out
        index:indexing torch:torch call:calls place:places text:reports""",
    "limits": """exit:scripts nesting:nesting script:long-lines recursion:recursion rank:sizes memory:memory size:sizes
        integers:integers repl:repl escapes:escapes""",
    "symbolic": """op:operations slice:slicing reshape:reshaping concat:joining dims:dims coincidence:coincidences
        requires:requirements dim:dim-values type:annotations names:axis-names unknown:unknowns check:check mixed:mixed
        huge:huge chain:chains""",
    "library": """absolute:unary add:binary ufunc:ufuncs round:closeness identity:creating isscalar:types mgrid:grids
        add:ufuncs set_printoptions:utilities flip:rearranging array_split:splitting-and-stacking atleast_1d:shapes
        take:selecting unique:sorting-and-counting unravel_index:selecting cumsum:statistics einsum:products
        norm:linalg apply_along_axis:mapping rearrange:einops seed:random vmap:mapping""",
    "nn": """softmax:activations topk:topk linear:linear conv1d:convolutions max_pool2d:pooling interpolate:interpolate
        layer_norm:norms embedding:embeddings cross_entropy:losses attention:attention stack:stacks conv2d:convolutions
        max_pool2d:pooling group_norm:norms""",
    "programs": """gpt2:transformers mlp:networks moe:transformers vae:networks window:transformers skip:networks
        k-means:statistics n-body:simulations nms:geometry gaussian:statistics value:simulations edges:geometry
        portfolio:statistics rigid:geometry decision:statistics""",
    "explain": "origin:origins fix:fixes repl:repl why:why trace:trace",
    "lints": """outer:outer-broadcast lost:lost-axis axis:axis-mismatch scramble:scramble unit:unit-axis
        empty:empty-mean einsum:einsum index:index-moves-axis program:programs once:reporting""",
    "bugs": "regression:warnings row-means:errors",
    "files": """npy:npy npz:npz safetensors:safetensors info:headers save:saving np_:numpy missing:damaged text:text
        row:rows""",
    "classes": """class:classes special:special-methods shape:shapes dataclass:records decorator:decorators
        functools:standard-library with:control-flow package:packages unknown:unknown-modules extra:extras
        library:network-libraries library-kalman:estimator-libraries library-attention:network-libraries""",
    "blocks": "lambda:combining layer:layers lambda:combining error:errors summary:summary load:loading-and-saving",
    "torch": """unary:unary tensor:creating constants:attributes dtype:dtypes floor:elementwise view:shapes
        index:indexing sum:reductions matmul:products inplace:sharing einops:functional linear:layers
        mha:sequence-layers rearrange:modules refuses:refusals warns:warnings backward:training""",
    "onnx": """mlp:networks encoder:transformers transpose:errors inputs:loading opset11:opsets names:names
        unsupported:refusals""",
    "python": """type:types attribute:attributes metaclass:metaclasses function:functions generator:iterators
        context:control-flow bytes:built-in-types import:imports re-:re-and-json typing:typing-and-records
        functools:functools-and-inspect collections:collections pathlib:files logging:standard-library tensor:torch
        undecided:undecided""",
}


class Refusal(Exception):
    pass


def need(condition: object, what: str) -> None:
    if not condition:
        raise Refusal(what)


def only_keys(mapping: Json, known: set[str]) -> None:
    need(set(mapping) <= known, f"the keys {sorted(set(mapping) - known)}")


def quote(value: Json) -> str:
    """JSON, with whatever is invisible escaped."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)


def quote_all(words: Iterable[str]) -> str:
    return " ".join(map(quote, words))


def word(text: str) -> str:
    return text if re.fullmatch(r"[\w./:|+-]+", text) else quote(text)


def indent(lines: Iterable[str]) -> list[str]:
    return [INDENT + line if line else "" for line in lines]


def fill(pieces: list[str]) -> list[str]:
    """Continues a long line on indented ones."""
    lines = pieces[:1]
    for piece in pieces[1:]:
        if len(lines[-1]) + 1 + len(piece) <= WIDTH:
            lines[-1] += " " + piece
        else:
            lines.append(INDENT + piece)
    return lines


def wrap(line: str) -> list[str]:
    return fill(re.findall(r'(?:"(?:[^"\\]|\\.)*"|\S)+', line))


def keys_text(mapping: Json) -> str:
    return " ".join(f"{key}={quote(value)}" for key, value in mapping.items())


def dims_lines(keyword: str, points: list[dict[str, int]]) -> list[str]:
    need(all(points), f"`{keyword}` without any dim")
    texts = [keys_text(point) for point in points]
    return fill([keyword, *(text + "," for text in texts[:-1]), texts[-1]]) if texts else []


def size_text(size: Json) -> str:
    if isinstance(size, str) and size.isdigit():
        # As an expression, it also admits any other that has this value at the samples.
        return f"({size})"
    return "?" if size is None else str(size)


def element_text(element: Json) -> str:
    if isinstance(element, list):
        return f"({', '.join(map(element_text, element))})"
    return str(element).removesuffix(".0")


def tensor_text(rest: Json) -> str:
    dtype = rest.pop("dtype")
    text = f"{dtype}[{', '.join(map(size_text, rest.pop('shape')))}]"
    if "data" not in rest:
        return text
    data = rest.pop("data")
    if data is None:
        return f"{text} without data"
    # The runner goes by the dtype to tell floats, which have a tolerance, from integers.
    wrong = int if dtype in FLOAT_DTYPES else float
    need(not any(type(element) is wrong for element in data), f"{wrong.__name__} data in {dtype}")
    return f"{text} {' '.join(map(element_text, data)) or 'empty'}"


def bare_value_text(kind: str | None, rest: Json) -> str:
    """Removes from `rest` the keys that it writes."""
    if kind == "tensor" and "dtype" in rest and rest.get("shape") is not None:
        return tensor_text(rest)
    if kind in ("tuple", "list", None) and "items" in rest:
        items = [value_text(item) for item in rest.pop("items")]
        inside = ", ".join(items) + ("," if kind == "tuple" and len(items) == 1 else "")
        return {"tuple": "({})", "list": "[{}]", None: "any({})"}[kind].format(inside)
    if kind == "dict" and "entries" in rest:
        return "{" + ", ".join(f"{value_text(key)}: {value_text(item)}" for key, item in rest.pop("entries")) + "}"
    if kind == "none":
        return "None"
    if kind is None or "value" not in rest:
        return kind or "any"
    value = rest.pop("value")
    if value is None:
        return f"unknown {kind}"
    if kind == "str":
        return quote(value)
    if kind == "dim":
        return f"dim({size_text(value)})"
    if kind == "complex":
        return f"complex{element_text(value)}"
    need(kind == ("float" if value in ("nan", "inf", "-inf") else type(value).__name__), f"the {kind} {value!r}")
    return str(value)


def value_text(value: Json) -> str:
    rest = dict(value)
    text = bare_value_text(rest.pop("kind", None), rest)
    return f"{text} with {keys_text(rest)}" if rest else text


def value_lines(value: Json) -> list[str]:
    """A long tuple or list of tensors gets a line for each item."""
    text = value_text(value)
    by_item = set(value) == {"kind", "items"} and any("shape" in item or "items" in item for item in value["items"])
    if len(f"value {text}") <= WIDTH or not by_item:
        return wrap(f"value {text}")
    items = [line for item in value["items"] for line in wrap(value_text(item) + ",")]
    return [f"value {text[0]}", *indent(items[:-1]), INDENT + items[-1].removesuffix(",") + text[-1]]


def diagnostic_lines(kind: str, diagnostic: Json) -> list[str]:
    only_keys(diagnostic, {"code", "line", "primary", "operands", "label_lines", "mentions"})
    head = f"{kind} {word(diagnostic['code'])}"
    if "line" in diagnostic:
        need(isinstance(diagnostic["line"], int), "a diagnostic that must have no line")
        head += f" at line {diagnostic['line']}"
    details = []
    if "primary" in diagnostic:
        details.append(f"points within {quote(diagnostic['primary'])}")
    if diagnostic.get("operands"):
        details.append(f"labels {quote_all(diagnostic['operands'])}")
    details += [f"labels line {one_of(lines)}" for lines in diagnostic.get("label_lines", [])]
    if diagnostic.get("mentions"):
        details.append(f"mentions {quote_all(diagnostic['mentions'])}")
    return [head, *indent(line for detail in details for line in wrap(detail))]


def one_of(numbers: int | list[int]) -> str:
    return " or ".join(map(str, numbers)) if isinstance(numbers, list) else str(numbers)


def requirement_lines(requires: Json) -> list[str]:
    only_keys(requires, {"hold", "fail", "at_most"})
    lines = dims_lines("works at", requires.get("hold", [])) + dims_lines("fails at", requires.get("fail", []))
    if "at_most" in requires:
        lines.append(f"requirements at most {requires['at_most']}" if requires["at_most"] else "no requirements")
    return lines


def event_lines(event: Json) -> list[str]:
    keys = dict(event)
    return wrap(f"event {keys.pop('event')} {keys_text(keys)}")


def text_lines(head: str, text: str) -> list[str]:
    """Plain where every character can be seen, and else quoted."""
    if not text:
        return [f"{head} nothing"]
    lines = text.removesuffix("\n").split("\n")
    if lines[-1] and all(line.isprintable() and not line.endswith(" ") for line in lines):
        return [head if text.endswith("\n") else f"{head} without final newline", *indent(lines)]
    return [f"{head} quoted", *indent(map(quote, re.findall(r"[^\n]*\n|[^\n]+", text)))]


def command_lines(step: Json) -> list[str]:
    command, args, redirect = step.get("cmd", "run"), step.get("args", []), []
    if "argv" in step:
        argv = step["argv"]
    elif command == "repl":
        argv, redirect = ["--json", *args], [f"< {SCRIPT}"]
    else:
        argv = [command, "--json", *args, *([SCRIPT] if "source" in step else [])]
    need("<" not in argv and "".join(argv).replace("\n", "").isprintable(), f"the arguments {argv}")
    first, *rest = " ".join(["$ tsr", *map(shlex.quote, argv), *redirect]).split("\n")
    lines = [first, *indent(rest)]
    return [] if lines == [USUAL_COMMAND] and "source" in step else lines


def has_free_size(item: Json) -> bool:
    """Whether anything in an expectation is compared at the samples."""
    if isinstance(item, dict):
        if item.get("kind") == "dim" or any(isinstance(size, str) for size in item.get("shape") or []):
            return True
        item = list(item.values())
    return isinstance(item, list) and any(map(has_free_size, item))


class Suite:
    """Collects the files of one suite, by their paths under tests/."""

    def __init__(self, name: str, source: Path, also_under_check: bool) -> None:
        self.name = name
        self.source = source
        self.also_under_check = also_under_check
        self.files: dict[str, bytes] = {}
        self.case_name = ""

    def convert(self, cases: list[Json]) -> list[str]:
        """Returns what it refuses."""
        refusals = []
        names = [case["id"].removeprefix(f"{self.name}/") for case in cases]
        for case, name, topic in zip(cases, names, self.topics(names), strict=True):
            try:
                text = "\n".join(self.case_lines(name, case)) + "\n"
            except Refusal as refusal:
                refusals.append(f"{case['id']}: cannot express {refusal}")
                continue
            path = f"cases/{self.name}/{topic}.txt"
            before = self.files.get(path, b"also under check\n" if self.also_under_check else b"")
            self.files[path] = before + (b"\n" if before else b"") + text.encode()
        return refusals

    def topics(self, names: list[str]) -> list[str]:
        if self.name not in TOPICS:
            words = [re.split("[-_]", name)[0] for name in names]
            counts = Counter(words)
            return [first if counts[first] >= 4 else "other" for first in words]
        starts = [pair.split(":") for pair in TOPICS[self.name].split()]
        topics, topic = [], "other"
        for name in names:
            if starts and name.startswith(starts[0][0]):
                topic = starts.pop(0)[1]
            topics.append(topic)
        if starts:
            sys.exit(f"TOPICS: no case of {self.name} is left to start with {starts[0][0]}")
        return topics

    def case_lines(self, name: str, case: Json) -> list[str]:
        only_keys(case, CASE_KEYS)
        self.case_name = name
        note = case.get("note", "")
        if PROJECT_TALK.search(note):
            print(f"reword the note of {case['id']}: {note}", file=sys.stderr)
        lines = [f"=== {word(name)}"]
        lines += [f"# {line.strip()}" for line in (fill(note.split()) if note else [])]
        spelt_out = case.get("argv", [])[:2] == ["run", "--json"]
        if not case.get("check", True) or (self.also_under_check and spelt_out):
            lines.append("only when run")
        return lines + self.step_lines({key: value for key, value in case.items() if key in STEP_KEYS})

    def step_lines(self, step: Json) -> list[str]:
        only_keys(step, STEP_KEYS)
        need("source" in step or "fix" not in step["expect"], "a fix without a source")
        lines = []
        for name, content in step.get("files", {}).items():
            lines += self.content_lines(f"file {word(name)}", name, content)
        if "source" in step:
            lines += self.content_lines("program", SCRIPT, step["source"])
        lines += command_lines(step)
        if has_free_size(step["expect"]):
            lines += dims_lines("samples", step.get("samples", []))
        lines += [f"{key} {step[key]}" for key in ("tolerance", "seconds") if key in step]
        lines += self.expect_lines(step["expect"])
        for following in step.get("then", []):
            lines += ["then", *self.step_lines(following)]
        return lines

    def expect_lines(self, expect: Json) -> list[str]:
        only_keys(expect, EXPECT_KEYS)
        need(expect.get("tensors") != [], "an empty list of tensors")
        lines = []
        for value in expect.get("values", []):
            lines += value_lines(value)
        if "prints" in expect:
            lines += text_lines("prints", expect["prints"])
        for kind in ("error", "warning"):
            for diagnostic in expect.get(f"{kind}s", []):
                lines += diagnostic_lines(kind, diagnostic)
        lines += [f"no {key}" for key in ("values", "errors", "warnings") if expect.get(key) == []]
        if "exit" in expect:
            lines.append(f"exit {one_of(expect['exit'])}")
        lines += requirement_lines(expect.get("requires", {}))
        for step in expect.get("steps", []):
            need(not any(isinstance(item, list | dict) for item in step.values()), "a step with a list or an object")
            lines += event_lines({"event": "step", **step})
        for event in expect.get("events", []):
            lines += event_lines(event)
        lines += [f"lists {word(name)} {dtype}{quote(shape)}" for name, dtype, shape in expect.get("tensors", [])]
        for key, keyword in WORD_LISTS.items():
            if expect.get(key):
                lines += wrap(f"{keyword} {quote_all(expect[key])}")
        lines += [template.format(expect[key]) for key, template in LIMITS.items() if key in expect]
        for name, content in expect.get("files", {}).items():
            if isinstance(content, bool):
                lines.append(f"leaves {'' if content else 'no '}file {word(name)}")
            else:
                lines += self.content_lines(f"writes {word(name)}", name, content)
        lines = lines or ["exit 0"]
        if "fix" in expect:
            lines += ["after the fix", *self.expect_lines(expect["fix"])]
        return lines

    def content_lines(self, head: str, name: str, content: Json) -> list[str]:
        if isinstance(content, str):
            return text_lines(head, content)
        only_keys(content, {"parts", "path", "base64"})
        if "parts" in content:
            pieces = [quote(text) + (f" * {times}" if times != 1 else "") for text, times in content["parts"]]
            return [f"{head} quoted", *indent(pieces)]
        if "path" in content:
            path = content["path"]
            need(path.startswith("data/") and "onnx_nodes" not in path, f"{path}, which is not ours to copy")
            self.files[path] = (self.source / path).read_bytes()
        else:
            data = base64.b64decode(content["base64"])
            if not data:
                return text_lines(head, "")
            path = self.store(name, data)
        return [f"{head} from {word(path.removeprefix('data/'))}"]

    def store(self, name: str, data: bytes) -> str:
        """Bytes go in a file named after the first case that has them."""
        for path, other in self.files.items():
            if path.startswith("data/") and other == data:
                return path
        stem, suffix = f"data/{self.name}/{self.case_name}", Path(name).suffix
        path, number = stem + suffix, 1
        while path in self.files:
            number += 1
            path = f"{stem}-{number}{suffix}"
        self.files[path] = data
        return path


def import_suite(name: str, source: Path, into: Path, also_under_check: bool) -> list[str]:
    """Returns what it refuses."""
    if name == "onnx_nodes":
        return ["onnx_nodes: these are the ONNX project's tests, and stay out of the repository"]
    if (into / "cases" / name).exists():
        return [f"{name}: {into / 'cases' / name} exists, and may have been edited since"]
    with (source / f"{name}.jsonl").open(encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines]
    suite = Suite(name, source, also_under_check)
    if refusals := suite.convert(cases):
        return refusals
    for path, data in suite.files.items():
        (into / path).parent.mkdir(parents=True, exist_ok=True)
        (into / path).write_bytes(data)
    print(f"{name}: {len(cases)} cases")
    return []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+")
    parser.add_argument("--check", action="store_true", help="mark the files `also under check`")
    parser.add_argument("--cases", type=Path, default=PROJECT.parent / "shared/acceptance/cases")
    parser.add_argument("--into", type=Path, default=PROJECT / "tests", help="where cases/ and data/ are")
    options = parser.parse_args()
    refusals = []
    for name in options.suites:
        refusals += import_suite(name, options.cases, options.into, options.check)
    for refusal in refusals:
        print(f"refused {refusal}", file=sys.stderr)
    return 1 if refusals else 0


if __name__ == "__main__":
    sys.exit(main())
