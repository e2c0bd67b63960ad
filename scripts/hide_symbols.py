"""Hides the symbols of bundled libraries that nothing else in the archive uses.

The loader seeks every visible symbol that a library refers to, its own included, which is a quarter of a start.
"""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from program_output import output_of

# Nothing asks these for a symbol by name as it runs, as plugins ask OpenSSL and Open MPI.
CLOSED_LIBRARY = re.compile(r"lib(grpc|gpr|protobuf|absl_|re2|cares|upb|yaml-cpp)")
SYMBOL_LINE = re.compile(r"^ *(\d+): \w+ +\w+ (\w+) +(\w+) +\w+ +(\w+) ([^@\s]+)", re.MULTILINE)
# Of Elf64_Sym.
SYMBOL_BYTES, VISIBILITY_AT, HIDDEN = 24, 5, 2


class Symbol(NamedTuple):
    number: int
    name: str
    is_plain_definition: bool


def dynamic_symbols(file: Path) -> list[Symbol]:
    return [
        Symbol(int(number), name, kind in ("FUNC", "OBJECT") and binding != "UNIQUE" and section.isdigit())
        for number, kind, binding, section, name in SYMBOL_LINE.findall(output_of("readelf", "-W", "--dyn-syms", file))
    ]


def hide(file: Path, symbols: Iterable[Symbol]) -> None:
    table = int(re.findall(r"\.dynsym +DYNSYM +\w+ (\w+)", output_of("readelf", "-W", "--sections", file))[0], 16)
    content = bytearray(file.read_bytes())
    for symbol in symbols:
        content[table + symbol.number * SYMBOL_BYTES + VISIBILITY_AT] = HIDDEN
    file.write_bytes(content)


def hide_unshared_symbols(files: list[Path]) -> None:
    """`files` are all the programs, libraries and plugins that may use each other."""
    symbols = {file: dynamic_symbols(file) for file in files}
    mentions = Counter(symbol.name for own in symbols.values() for symbol in own)
    for file, own in symbols.items():
        if CLOSED_LIBRARY.match(file.name):
            hide(file, (symbol for symbol in own if symbol.is_plain_definition and mentions[symbol.name] == 1))
