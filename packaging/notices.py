"""Prints the licences of all that the two programs are built from: notices.py TARGET"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NAMES = ("licen", "copying", "notice", "unlicense")


def cargo(*words: str) -> str:
    return subprocess.run(
        ["cargo", *words, "--locked"],
        cwd=ROOT,
        check=True,
        capture_output=True,
        text=True,
    ).stdout


def main() -> None:
    target = sys.argv[1]
    programs = ["-p", "sillage-cli", "-p", "sillage-sql"]
    tree = cargo(
        "tree", *programs, "--edges=normal", "--prefix=none", f"--target={target}"
    )
    used = {tuple(line.split()[:2]) for line in tree.splitlines()}
    packages = json.loads(
        cargo("metadata", "--format-version=1", f"--filter-platform={target}")
    )["packages"]
    print(
        "Sillage is under the MIT licence or the Apache License 2.0, at your choice. It is built from these,"
    )
    print(
        "whose sources are on crates.io, and its page from Preact, which is under the MIT licence.\n"
    )
    owners: dict[str, list[str]] = defaultdict(list)
    for package in packages:
        if package["source"] and (package["name"], f"v{package['version']}") in used:
            print(f"{package['name']} {package['version']}: {package['license']}")
            for file in sorted(Path(package["manifest_path"]).parent.iterdir()):
                if file.is_file() and file.name.lower().startswith(NAMES):
                    owners[file.read_text(errors="replace").strip()].append(
                        package["name"]
                    )
    for text, names in owners.items():
        print(f"\n==== {', '.join(names)}\n\n{text}")


if __name__ == "__main__":
    main()
