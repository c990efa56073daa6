#!/usr/bin/env python3
"""Write data/generated from a Linux source tree (6.11 or later).

Usage: generate_constants.py LINUX_SOURCE

Every name under `constants` in data/values is evaluated for each ABI by compiling
the kernel's user-space headers. Only gcc for x86-64 is needed: no code is run.
"""

import re
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "data"

# Name, then value, then the ABIs on which the name has that value.
Numbers = dict[str, dict[int, list[str]]]


@dataclass(frozen=True)
class Abi:
    name: str
    directory: str
    bits: int
    macros: str
    call_table: str
    call_kinds: str
    first_call: int = 0


GENERIC = "scripts/syscall.tbl"
X86 = "arch/x86/entry/syscalls/syscall_{}.tbl"
MIPS = "arch/mips/kernel/syscalls/syscall_{}.tbl"
POWERPC = "arch/powerpc/kernel/syscalls/syscall.tbl"
S390 = "arch/s390/kernel/syscalls/syscall.tbl"
SPARC = "arch/sparc/kernel/syscalls/syscall.tbl"

# fmt: off
ABIS = [
    Abi("x86-64", "x86", 64, "__x86_64__", X86.format(64), "common 64"),
    Abi("i386", "x86", 32, "__i386__", X86.format(32), "i386"),
    Abi("arm64", "arm64", 64, "__aarch64__",
        GENERIC, "common 64 renameat rlimit memfd_secret"),
    Abi("arm", "arm", 32, "__arm__ __ARM_EABI__",
        "arch/arm/tools/syscall.tbl", "common eabi"),
    Abi("riscv64", "riscv", 64, "__riscv",
        GENERIC, "common 64 riscv rlimit memfd_secret"),
    Abi("riscv32", "riscv", 32, "__riscv", GENERIC, "common 32 riscv memfd_secret"),
    Abi("ppc64", "powerpc", 64, "__powerpc__ __powerpc64__",
        POWERPC, "common nospu 64"),
    Abi("ppc", "powerpc", 32, "__powerpc__", POWERPC, "common nospu 32"),
    Abi("s390x", "s390", 64, "__s390__ __s390x__", S390, "common 64"),
    Abi("s390", "s390", 32, "__s390__", S390, "common 32"),
    Abi("mips64", "mips", 64,
        "__mips__ __mips64 __MIPSEL__ _MIPS_SIM=3 _MIPS_SZLONG=64",
        MIPS.format("n64"), "n64", 5000),
    Abi("mips", "mips", 32, "__mips__ __MIPSEL__ _MIPS_SIM=1 _MIPS_SZLONG=32",
        MIPS.format("o32"), "o32", 4000),
    Abi("sparc64", "sparc", 64, "__sparc__ __arch64__", SPARC, "common 64"),
    Abi("sparc", "sparc", 32, "__sparc__", SPARC, "common 32"),
    Abi("loongarch64", "loongarch", 64, "__loongarch__", GENERIC, "common 64"),
]
# fmt: on


def wanted_constants() -> Iterator[tuple[list[str], list[str]]]:
    """Each table's headers, and the names that it takes from them."""
    for path in sorted((DATA / "values").glob("*.toml")):
        for table in tomllib.loads(path.read_text())["table"]:
            labels = [row.split(": ")[0] for row in table.get("constants", [])]
            if labels:
                yield table["headers"], [label.split("=")[-1] for label in labels]


def prepare_includes(linux: Path, folder: Path) -> None:
    """Stand in for what `make headers_install` adds and removes."""
    (folder / "asm").symlink_to(linux / "include/uapi/asm-generic")
    (folder / "linux").mkdir()
    for name in ("compiler.h", "compiler_types.h"):
        (folder / "linux" / name).write_text(
            "#define __user\n#define __force\n#define __attribute_const__\n"
        )
    (folder / "sys").mkdir()
    (folder / "sys/ioctl.h").touch()


def evaluate(
    linux: Path, includes: Path, abi: Abi, headers: list[str], names: list[str]
) -> dict[str, int]:
    """The values of those names that exist on this ABI."""
    command = ["gcc", "-S", "-o-", "-xc", "-", "-w", "-nostdinc", f"-m{abi.bits}"]
    command += ["-U__x86_64__", "-U__i386__", "-D__EXPORTED_HEADERS__"]
    command += [f"-D{macro}" for macro in abi.macros.split()]
    command += [f"-I{linux}/arch/{abi.directory}/include/uapi"]
    command += [f"-I{linux}/include/uapi", f"-I{includes}"]
    source = "#include <linux/compiler.h>\ntypedef __SIZE_TYPE__ size_t;\n"
    source += "".join(f"#include <{header}>\n" for header in headers)
    for name in names:
        # An operand has 32 bits at most, so the sign travels apart.
        operands = f'"n"(({name}) < 0), "n"((int)({name}))'
        source += f'void is_{name}(void) {{ asm("#={name} %0 %1" :: {operands}); }}\n'
    run = subprocess.run(
        command, input=source, capture_output=True, text=True, check=False
    )
    if run.returncode != 0:
        missing = set(re.findall(r"error: .(\w+). undeclared", run.stderr))
        if not missing & set(names):
            sys.exit(f"{abi.name}, {headers}:\n{run.stderr}")
        present = [name for name in names if name not in missing]
        return evaluate(linux, includes, abi, headers, present)
    return {
        name: int(value) if negative == "1" else int(value) % 2**32
        for name, negative, value in re.findall(r"#=(\w+) \$(\d) \$(-?\d+)", run.stdout)
    }


def constants(linux: Path) -> Numbers:
    numbers: Numbers = {}
    with tempfile.TemporaryDirectory() as folder:
        prepare_includes(linux, Path(folder))
        for headers, names in wanted_constants():
            new = [name for name in names if name not in numbers]
            numbers.update({name: defaultdict(list) for name in new})
            for abi in ABIS:
                values = evaluate(linux, Path(folder), abi, headers, new)
                for name, value in values.items():
                    numbers[name][value].append(abi.name)
    if absent := [name for name, values in numbers.items() if not values]:
        sys.exit(f"defined on no ABI: {', '.join(absent)}")
    return numbers


def system_calls(linux: Path) -> Numbers:
    numbers: Numbers = defaultdict(lambda: defaultdict(list))
    for abi in ABIS:
        for line in (linux / abi.call_table).read_text().splitlines():
            columns = line.split("#")[0].split()
            if len(columns) < 3 or columns[1] not in abi.call_kinds.split():
                continue
            if not re.fullmatch(r"(unused|reserved)\d+", columns[2]):
                numbers[columns[2]][abi.first_call + int(columns[0])].append(abi.name)
    return numbers


def write(path: Path, version: str, numbers: Numbers) -> None:
    lines = [f"# Written by tools/generate_constants.py from Linux {version}."]
    for name, values in sorted(numbers.items()):
        cases = [
            f'{value} = "{"all" if len(abis) == len(ABIS) else " ".join(abis)}"'
            for value, abis in sorted(values.items())
        ]
        lines.append(f"{name} = {{ {', '.join(cases)} }}")
    path.write_text("\n".join(lines) + "\n")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    linux = Path(sys.argv[1]).resolve()
    makefile = (linux / "Makefile").read_text()
    version = ".".join(re.findall(r"(?m)^(?:VERSION|PATCHLEVEL) = (\d+)", makefile))
    write(DATA / "generated/constants.toml", version, constants(linux))
    write(DATA / "generated/syscalls.toml", version, system_calls(linux))


if __name__ == "__main__":
    main()
