import inspect
import re


def table(headings, rows):
    yield f"| {' | '.join(headings)} |"
    yield "|---" * len(headings) + "|"
    for row in rows:
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
    yield ""


def one_line(docstring):
    return " ".join(inspect.cleandoc(docstring or "").split())


def first_sentence(docstring):
    return re.split(r"(?<=\.) ", one_line(docstring))[0]
