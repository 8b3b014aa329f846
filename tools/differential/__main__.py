"""The command line. TensorFlow is imported only by the commands that need it."""

from __future__ import annotations

import argparse
import fnmatch
import sys
from contextlib import closing
from pathlib import Path

from tools.differential.differences import family_names, markdown_table


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m tools.differential", description="Compares tfmini with TensorFlow.")
    commands = parser.add_subparsers(dest="command", required=True)
    fuzz = commands.add_parser("fuzz", help="draw cases, run them on both and shrink the mismatches")
    golden = commands.add_parser("golden", help="write tests/data/golden/FAMILY.pb.gz")
    sweep = commands.add_parser("sweep", help="time large draws of each op on both")
    show = commands.add_parser("show", help="print cases of a suite")
    commands.add_parser("differences", help="print the deliberate differences as a Markdown table")
    for command in (fuzz, golden, sweep):
        command.add_argument("--family", nargs="+", action="extend", default=[], choices=family_names())
    golden.set_defaults(op=[])
    for command in (fuzz, sweep):
        command.add_argument("--op", nargs="+", action="extend", default=[])
        command.add_argument("--seed", type=int, default=1)
        command.add_argument("--replay", type=Path, default=Path("build/tfmini-replay"), help="tfmini-replay's path")
    sweep.set_defaults(no_replay=False)
    sweep.add_argument("--per-op", type=_positive, default=2, help="timed draws for each op (default: 2)")
    sweep.add_argument("--limit", type=float, default=1.5, help="the largest ratio that passes (default: 1.5)")
    count = fuzz.add_mutually_exclusive_group()
    count.add_argument("--draws", type=_positive, help="draws in all")
    count.add_argument("--per-op", type=_positive, default=20, help="draws for each op (default: 20)")
    fuzz.add_argument("--no-replay", action="store_true", help="only try the draw functions on TensorFlow")
    fuzz.add_argument("--show", type=int, default=1, help="mismatches to shrink and print for each op (default: 1)")
    fuzz.add_argument("--no-shrink", action="store_true", help="print the smallest mismatches as they were drawn")
    fuzz.add_argument("--keep", action="store_true", help="add the printed cases to regressions_FAMILY.pb.gz")
    fuzz.add_argument("--coverage", type=Path, help="a file of op names; list those that got too few draws")
    fuzz.add_argument("--verbose", action="store_true", help="say why TensorFlow refused or skipped draws")
    show.add_argument("suite", type=Path)
    show.add_argument("pattern", nargs="?", default="*", help="a case name, or a pattern such as 'Conv2D/*'")
    return parser


def _show(suite: Path, pattern: str) -> None:
    from tools.differential.suite import describe_case, read_suite

    for entry in read_suite(suite):
        if fnmatch.fnmatchcase(entry.name, pattern):
            print("\n  ".join([entry.name, *describe_case(entry)]))


def _draw(parser: argparse.ArgumentParser, options: argparse.Namespace) -> bool:
    from tools.differential.fuzz import fuzz
    from tools.differential.golden import write_golden
    from tools.differential.oracle import DrawError, Oracle
    from tools.differential.registry import load_targets
    from tools.differential.replay import ReplayError
    from tools.differential.sweep import sweep

    targets = load_targets(options.family, options.op)
    missing = set(options.op) - {target.op for target in targets}
    if missing or not targets:
        parser.error(f"no draw function for {', '.join(sorted(missing) or options.family)}")
    with closing(Oracle()) as oracle:
        try:
            if options.command == "fuzz":
                return fuzz(oracle, targets, options)
            if options.command == "sweep":
                return sweep(oracle, targets, options)
            write_golden(oracle, targets)
        except (DrawError, ReplayError) as error:
            sys.exit(str(error))
    return True


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if options.command in ("fuzz", "sweep") and not options.no_replay:
        options.replay = options.replay.absolute()
        if not options.replay.is_file():
            parser.error(f"{options.replay} does not exist; build it, or pass --replay")
    if options.command == "differences":
        print(markdown_table())
    elif options.command == "show":
        _show(options.suite, options.pattern)
    elif not _draw(parser, options):
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
