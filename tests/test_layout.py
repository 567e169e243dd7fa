"""What lets a newcomer find things in the source."""

import ast
from collections import Counter

from tests.support.shared import ROOT

SOURCE = [path for top in ("core", "pages") for path in (ROOT / top).rglob("*.py")]


def type_names(path):
    """Its public classes and type aliases. Constants are in capitals throughout."""
    for node in ast.parse(path.read_bytes()).body:
        match node:
            case ast.ClassDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                if name[0].isupper() and not name.isupper():
                    yield name


def test_no_public_type_name_is_defined_twice():
    defined = Counter(name for path in SOURCE for name in type_names(path))
    assert {"Session", "Strategy", "Positions"} <= set(defined)
    assert [name for name, times in defined.items() if times > 1] == []


def test_no_folder_is_a_heap():
    files = [*SOURCE, *(ROOT / "tests").rglob("*.py"), *(ROOT / "core").rglob("*.toml")]
    sizes = Counter(path.parent for path in files)
    assert {folder: size for folder, size in sizes.items() if size > 20} == {}
