"""Extracts the text of a document with the image's own programs and packages."""

from __future__ import annotations

import json
import subprocess
import zipfile
from collections.abc import Iterator
from typing import Any

_MAX_CHARACTERS = 8_000_000  # Even as escaped JSON, that fits a reply.
_MAX_OUTPUT_CHARACTERS = 2000
_PACKAGES = {"docx": "python-docx"}


def describe_file(path: str, kind: str) -> dict[str, str]:
    """Gives `text` and perhaps a `note`, or else a `failure`."""
    pieces, size = [], 0
    try:
        for piece in {"pdf": _pdf, "office": _office, "notebook": _notebook}[kind](path):
            pieces.append(piece + "\n")
            if (size := size + len(piece) + 1) > _MAX_CHARACTERS:
                note = "Only the start of the document was read. Use run_code for the rest."
                return {"text": "".join(pieces)[:_MAX_CHARACTERS], "note": note}
    except ImportError as missing:
        name = _PACKAGES.get(str(missing.name), missing.name)
        return {"failure": f"that needs a package. Run: pip install {name}"}
    except Exception as failure:  # Parsers raise all kinds.
        return {"failure": f"{type(failure).__name__}: {failure}"[:300]}
    return {"text": "".join(pieces)}


def _pdf(path: str) -> Iterator[str]:
    try:
        done = subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True)
    except FileNotFoundError:
        raise ValueError("it needs pdftotext, from poppler-utils") from None
    if done.returncode:
        raise ValueError(done.stderr.decode(errors="replace").strip())
    for number, page in enumerate(done.stdout.decode(errors="replace").split("\f")[:-1], 1):
        yield f"--- page {number} ---"
        yield page.rstrip() or "[no text: to see a scan, render it with pdftoppm -png]"


def _office(path: str) -> Iterator[str]:
    with zipfile.ZipFile(path) as archive:
        folders = {name.partition("/")[0] for name in archive.namelist()}
    if not folders & {"xl", "word"}:
        raise ValueError("this archive is neither an .xlsx nor a .docx file")
    return _workbook(path) if "xl" in folders else _word(path)


def _workbook(path: str) -> Iterator[str]:
    import openpyxl

    with open(path, "rb") as first, open(path, "rb") as second:
        values = openpyxl.load_workbook(first, read_only=True, data_only=True)
        formulas = openpyxl.load_workbook(second, read_only=True)
        for sheets in zip(values.worksheets, formulas.worksheets):
            yield f"--- sheet {sheets[0].title} ---"
            for sheet in sheets:
                sheet.reset_dimensions()  # Some programs store a wrong size.
            for rows in zip(*(sheet.values for sheet in sheets)):
                # A formula has no value until a spreadsheet program has saved the file.
                yield _row(formula if value is None else value for value, formula in zip(*rows))


def _word(path: str) -> Iterator[str]:
    import docx

    for part in docx.Document(path).iter_inner_content():
        if hasattr(part, "rows"):
            yield from (_row(cell.text for cell in row.cells) for row in part.rows)
        else:
            yield part.text


def _notebook(path: str) -> Iterator[str]:
    with open(path, "rb") as file:
        cells = json.load(file)["cells"]
    for number, cell in enumerate(cells, 1):
        yield f"--- cell {number}: {cell['cell_type']} ---"
        yield "".join(cell["source"])
        for output in cell.get("outputs", []):
            text = _output(output)
            is_long = len(text) > _MAX_OUTPUT_CHARACTERS
            yield f"[output] {text[:_MAX_OUTPUT_CHARACTERS]}{' […]' * is_long}"


def _output(output: dict[str, Any]) -> str:
    if "ename" in output:
        return f"{output['ename']}: {output['evalue']}"
    data = output.get("data", {})
    text = "".join(output.get("text") or data.get("text/plain") or "").rstrip()
    return text or ", ".join(data)


def _row(cells: Iterator[object]) -> str:
    texts = ("" if cell is None else " ".join(str(cell).split()) for cell in cells)
    return "\t".join(texts).rstrip("\t")
