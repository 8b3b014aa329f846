from __future__ import annotations


def format_table(rows: list[list[str]]) -> str:
    """Aligns the columns: the first two and the last to the left, the figures between them to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]

    def fit(cell: str, column: int) -> str:
        return cell.rjust(widths[column]) if 2 <= column < len(widths) - 1 else cell.ljust(widths[column])

    return "\n".join("  ".join(fit(cell, column) for column, cell in enumerate(row)).rstrip() for row in rows)
