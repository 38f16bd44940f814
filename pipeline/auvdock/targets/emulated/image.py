"""What a linked image holds: its memory, its symbols, its instructions and its stack frames."""

import re
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO

from elftools.dwarf.callframe import FDE
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from auvdock.targets.emulated.firmware import Firmware
from auvdock.targets.tools import output_of

_LINE = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t([a-z][\w.]*)\t?(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Instruction:
    address: int
    size: int
    mnemonic: str
    operands: str

    @property
    def words_listed(self) -> int:
        """How many 32-bit registers an operand such as {r4, r5, lr} or {d8-d15} names."""
        words = 0
        for entry in re.findall(r"[\w-]+", "".join(re.findall(r"{(.*)}", self.operands))):
            numbers = [int(number) for number in re.findall(r"\d+", entry)] or [0]
            words += (numbers[-1] - numbers[0] + 1) * (2 if entry[0] == "d" else 1)
        return words


@dataclass(frozen=True)
class Sizes:
    """In bytes."""

    code: int
    constants: int  # the initial values of variables among them
    variables: int


class Image:
    def __init__(self, firmware: Firmware) -> None:
        self.firmware = firmware
        self._elf = ELFFile(BytesIO(firmware.image.read_bytes()))
        self.sections = [section for section in self._elf.iter_sections() if section["sh_flags"] & SH_FLAGS.SHF_ALLOC]

    @cached_property
    def symbols(self) -> dict[str, range]:
        """The addresses that each function and array takes up."""
        found = {}
        table = self._elf.get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        for symbol in table.iter_symbols():
            start = symbol["st_value"] & ~(symbol["st_info"]["type"] == "STT_FUNC")  # bit 0 marks Thumb code
            found[symbol.name] = range(start, start + symbol["st_size"])
        return found

    @cached_property
    def sizes(self) -> Sizes:
        def total(flag: int) -> int:
            return sum(section["sh_size"] for section in self.sections if section["sh_flags"] & flag)

        stored = sum(section["sh_size"] for section in self.sections if section["sh_type"] != "SHT_NOBITS")
        code = total(SH_FLAGS.SHF_EXECINSTR)
        return Sizes(code, stored - code, total(SH_FLAGS.SHF_WRITE))

    @cached_property
    def read_only(self) -> range:
        """The addresses of code and constants, the vectors aside."""
        kept = [one for one in self.sections if one["sh_addr"] and not one["sh_flags"] & SH_FLAGS.SHF_WRITE]
        return range(min(one["sh_addr"] for one in kept), max(one["sh_addr"] + one["sh_size"] for one in kept))

    @cached_property
    def instructions(self) -> dict[int, Instruction]:
        """By address, in order."""
        lines = _LINE.findall(self._tool("objdump", "-d", "-z"))
        listed = (Instruction(int(at, 16), len(code.replace(" ", "")) // 2, *text) for at, code, *text in lines)
        return {instruction.address: instruction for instruction in listed}

    @cached_property
    def functions(self) -> dict[int, list[str]]:
        """The C functions that each instruction came from, outermost first: several where one was inlined."""
        listing = self._tool("addr2line", "-a", "-f", "-i", "-e", given="\n".join(map(hex, self.instructions)))
        entries = (entry.splitlines() for entry in re.split(r"^0x", listing, flags=re.MULTILINE)[1:])
        return {int(lines[0], 16): lines[1::2][::-1] for lines in entries}

    @cached_property
    def frames(self) -> dict[range, int]:
        """The most stack that the function at these addresses takes for itself, from the compiler's unwind tables."""
        dwarf = self._elf.get_dwarf_info()
        entries = [
            *(dwarf.CFI_entries() if dwarf.has_CFI() else ()),
            *(dwarf.EH_CFI_entries() if dwarf.has_EH_CFI() else ()),
        ]
        return {
            range(entry["initial_location"], entry["initial_location"] + entry["address_range"]): max(
                (row["cfa"].offset or 0 for row in entry.get_decoded().table), default=0
            )
            for entry in entries
            if isinstance(entry, FDE)
        }

    def _tool(self, tool: str, *options: str, given: str = "") -> str:
        command = [self.firmware.processor.prefix + tool, *options, str(self.firmware.image)]
        return output_of(command, given)
