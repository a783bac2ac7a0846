"""Tables written in a line each, saved as a folder of CSV files or as a workbook."""

import openpyxl

import lagrange
from lagrange.data.sources import Sources


def _stored(cell):
    try:
        return float(cell)
    except ValueError:
        return cell or None


def save_book(path, sheets):
    """A sheet is a list of rows, or text with | between its rows. A row such as !A2:A3 merges cells."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows.split("|") if isinstance(rows, str) else rows:
            if not isinstance(row, str):
                sheet.append(row)
            elif row.startswith("!"):
                sheet.merge_cells(row[1:])
            else:
                sheet.append([_stored(cell) for cell in row.split(",")])
    book.save(path)
    return path


def save_folder(path, tables):
    path.mkdir(exist_ok=True)
    for name, rows in tables.items():
        lines = [row for row in rows.split("|") if not row.startswith("!")]
        (path / f"{name}.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def bound(declarations, *files, settings=()):
    model = lagrange.parse(f"{declarations}; var z; minimize z^2")
    sources = Sources(model.problem)
    for file in files:
        sources.read(str(file))
    for setting in settings:
        sources.set(setting)
    return model.bind(sources.values, notes=sources.notes)
