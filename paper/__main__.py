"""`python -m paper` makes the paper and its figures again."""

import argparse
import sys
from pathlib import Path

from paper import figures, page, results, theorems

FOLDER = Path(__file__).parent


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m paper", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the text is stale")
    check = parser.parse_args(argv).check
    try:
        promises = theorems.promises()
    except theorems.UnknownTheorem as error:
        print(error, file=sys.stderr)
        return 1
    measured = results.gather()
    text, path = page.write(measured, promises), FOLDER / "README.md"
    if check:
        if path.exists() and path.read_text(encoding="utf-8") == text:
            return 0
        print("paper/README.md is stale; run `make paper`", file=sys.stderr)
        return 1
    (FOLDER / "figures").mkdir(exist_ok=True)
    for name, data in {path.name: text.encode(), **figures.draw(measured)}.items():
        (FOLDER / name).write_bytes(data)
        print(f"wrote paper/{name}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
