"""What scoring gives: named fractions, and the tables and notes to show with them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from terminaltables import AsciiTable

IOU_THRESHOLDS = (0.25, 0.5)


def metric_key(name: str, iou_threshold: float) -> str:
    return f"{name}_{iou_threshold:.2f}"


@dataclass
class Scoresheet:
    values: dict[str, float] = field(default_factory=dict)
    tables: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # above all, why a score is missing

    def add_table(
        self, title: str, header: Sequence[str], rows: Iterable[tuple[str, Iterable[float]]]
    ) -> None:
        """Of named rows of fractions, shown × 100 as papers print them."""
        body = [[name, *(f"{100 * value:.2f}" for value in values)] for name, values in rows]
        table = AsciiTable([list(header), *body])
        table.justify_columns = dict.fromkeys(range(1, len(header)), "right")
        self.tables.append(f"{title}, × 100\n{table.table}")

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)
