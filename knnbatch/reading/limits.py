"""The stated limits of the reader. Input past one of them is refused at once."""

COLUMNS = 10_000
LINE_BYTES = 1 << 20
TITLE_ROWS = 100
CELL_LINES = 200
WORKBOOK_BYTES = 1 << 30
SHEET_CELLS = 50_000_000
