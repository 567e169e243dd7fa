"""Converting an HTML message body to plain text."""

import re
import warnings

_BLOCKS = re.compile(r"p|div|br|li|tr|h\d|pre|blockquote|hr")


def plain_text(body: str) -> str:
    """A line for each paragraph. Text with no markup keeps its own lines."""
    from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag  # slow to import, and seldom needed
    from bs4.element import PreformattedString

    try:
        with warnings.catch_warnings(action="ignore"):  # a body may look like an address or XML
            soup = BeautifulSoup(body, "html.parser")
    except ParserRejectedMarkup:
        return body
    if not soup.find():
        return soup.get_text()
    pieces = []
    for node in soup.descendants:
        before = node.previous_sibling
        if any(isinstance(n, Tag) and _BLOCKS.fullmatch(n.name) for n in (node, before)):
            pieces.append("\n")
        if isinstance(node, Tag):
            pieces.append({"img": "[image]", "td": " "}.get(node.name, ""))
        elif not isinstance(node, PreformattedString) and node.parent:
            inside = node.parent.name
            text = str(node) if inside in ("pre", "code") else re.sub(r"[ \t\r\n]+", " ", str(node))
            pieces.append("" if inside in ("script", "style") else text)
    return re.sub(r" ?\n[ \n]*\n ?| ?\n ?", "\n", "".join(pieces)).strip()
