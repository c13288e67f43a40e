"""Reading the cells of an Excel workbook."""

from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from mullover.core.errors import ConfigError
from mullover.core.text import headline
from mullover.evaluation.numbers import Typed

SUFFIXES = (".xlsx", ".xlsm")
MAX_BYTES = 100 * 1024**2  # it is compressed, and is read whole


def sheets(path: Path) -> dict[str, list[list[str]]]:
    """Return the rows of each visible sheet, from its row 1."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if not path.is_file():
        raise ConfigError(f"Cannot read {path}: there is no such file. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise ConfigError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB. Save it as CSV.")
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            cells = {
                sheet.name: workbook.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                for sheet in workbook.sheets_metadata
                if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            }
    except (CalamineError, OSError) as error:
        raise ConfigError(
            f"Cannot read {path} as a workbook ({headline(str(error))}). "
            "Save it again as xlsx, without a password, or as CSV."
        ) from None
    return {name: [list(map(_text, row)) for row in rows] for name, rows in cells.items()}


def _text(cell: object) -> str:
    match cell:
        case bool():
            return str(cell).lower()
        case int() | float():  # to the 15 digits that Excel keeps, so that 0.1 + 0.2 is 0.3
            return Typed(f"{Decimal(f'{cell:.15g}'):f}")
        case timedelta():
            minutes, seconds = divmod(round(cell.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell)
