"""Writes the HTML standard's named character references as a C++ table, at build time."""

import sys
from html.entities import html5
from pathlib import Path


def format_entity_table() -> str:
    names = ""
    rows = []
    for name, text in sorted(html5.items()):
        first, second = [*map(ord, text), 0][:2]
        rows.append(f"{{{len(names)}, {len(name)}, {first}, {second}}}")
        names += name
    entities = ",\n".join(rows)
    return (
        f'constexpr std::string_view kEntityNames = "{names}";\n'
        f"constexpr std::array<NamedEntity, {len(rows)}> kEntities{{{{\n{entities}\n}}}};\n"
    )


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(format_entity_table(), encoding="ascii")
