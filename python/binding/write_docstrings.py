"""Turn the stub's signatures and docstrings into a C header, so that each is written once.

Usage: write_docstrings.py STUB HEADER
"""

import ast
import json
import sys
from pathlib import Path


def parameters(function: ast.FunctionDef) -> str:
    """The parameter list without annotations, as `inspect.signature` reads it."""
    arguments = function.args
    arguments.args = [argument for argument in arguments.args if argument.arg != "cls"]
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(arguments)


def main(stub: str, header: str) -> None:
    lines = []
    for node in ast.walk(ast.parse(Path(stub).read_text(encoding="utf-8"))):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and (doc := ast.get_docstring(node)):
            # A class is called as its first method, __new__, is.
            function = next(part for part in ast.walk(node) if isinstance(part, ast.FunctionDef))
            text = f"{node.name}({parameters(function)})\n--\n\n{doc}"
            lines.append(f"#define DOC_{node.name} {json.dumps(text)}\n")
    Path(header).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
