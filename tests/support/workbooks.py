"""Writes the least that makes an xlsx file, with typed cells."""

from datetime import date
from typing import NamedTuple
from xml.sax.saxutils import escape
from zipfile import ZipFile

_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_PACKAGE = 'xmlns="http://schemas.openxmlformats.org/package/2006/relationships"'
_RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_STYLES = '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="46"/></cellXfs>'


class Raw(NamedTuple):
    """A cell as XML, such as a formula or an error."""

    attributes: str
    content: str


def workbook(path, sheets, hidden=()):
    """`sheets` has a list of rows for each name."""
    listed, related = "", _relation("styles", "styles", "styles.xml")
    with ZipFile(path, "w") as file:
        for n, (name, rows) in enumerate(sheets.items(), 1):
            state = "hidden" if name in hidden else "visible"
            listed += f'<sheet name="{name}" sheetId="{n}" state="{state}" r:id="s{n}"/>'
            related += _relation(f"s{n}", "worksheet", f"worksheets/sheet{n}.xml")
            data = "".join(_row(number, row) for number, row in enumerate(rows, 1))
            sheet = f"<worksheet {_MAIN}><sheetData>{data}</sheetData></worksheet>"
            file.writestr(f"xl/worksheets/sheet{n}.xml", sheet)
        book = f'<workbook {_MAIN} xmlns:r="{_RELATION}"><sheets>{listed}</sheets></workbook>'
        file.writestr("xl/workbook.xml", book)
        file.writestr("xl/styles.xml", f"<styleSheet {_MAIN}>{_STYLES}</styleSheet>")
        root = _relation("book", "officeDocument", "xl/workbook.xml")
        for name, content in (("_rels/.rels", root), ("xl/_rels/workbook.xml.rels", related)):
            file.writestr(name, f"<Relationships {_PACKAGE}>{content}</Relationships>")
    return path


def _relation(name, kind, target):
    return f'<Relationship Id="{name}" Type="{_RELATION}/{kind}" Target="{target}"/>'


def _row(number, values):
    cells = ((chr(65 + n), _cell(value)) for n, value in enumerate(values) if value is not None)
    inner = "".join(f'<c r="{at}{number}" {c.attributes}>{c.content}</c>' for at, c in cells)
    return f'<row r="{number}">{inner}</row>'


def _cell(value):
    match value:
        case Raw():
            return value
        case str():
            return Raw('t="inlineStr"', f'<is><t xml:space="preserve">{escape(value)}</t></is>')
        case bool():
            return Raw('t="b"', f"<v>{value:d}</v>")
        case date():
            return Raw('s="1"', f"<v>{(value - date(1899, 12, 30)).days}</v>")
    return Raw("", f"<v>{value!r}</v>")
