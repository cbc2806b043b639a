"""The reference pages. All below the mark is written from the code, by `make docs`."""

from tests.docs.pages import ROOT
from tests.docs.references import cli, config, sdk

MARK = "<!-- `make docs` writes the rest of this page from the code. -->\n"
REFERENCES = {
    ROOT / "docs/reference/cli.md": cli.lines,
    ROOT / "docs/reference/config.md": config.lines,
    ROOT / "docs/reference/sdk.md": sdk.lines,
}


def up_to_date(page):
    by_hand, _ = page.read_text().split(MARK)
    return by_hand + MARK + "\n" + "\n".join(REFERENCES[page]()).strip() + "\n"
