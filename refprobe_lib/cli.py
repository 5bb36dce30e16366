"""The `refprobe` command. Its imports are lazy, so that `--help` is quick."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from refprobe_lib.errors import RefprobeError
lazy from refprobe_lib.corpora.antecedents import why_no_datapoints
lazy from refprobe_lib.corpora.reading.loading import load_corpus
lazy from refprobe_lib.corpora.summary import summarise
lazy from refprobe_lib.publishing import notebooks
lazy from refprobe_lib.running import project, runner
lazy from refprobe_lib.running.editions import Edition
lazy from refprobe_lib.running.outputs import Outputs
lazy from refprobe_lib.running.project import Project
lazy from refprobe_lib.running.rendering import render


def run(arguments: argparse.Namespace) -> None:
    if arguments.list:
        cells = notebooks.read(project.find_notebook(arguments.chapter)).cells
        print(next((cell.source for cell in cells if notebooks.tagged(cell, "parameters")), "It has none."))
        return
    given: dict[str, str] = {}
    for name, value in arguments.parameters:
        if given.setdefault(name, value) != value:
            raise RefprobeError(f"`{name}` is given twice. For a list, write -p {name} {given[name]},{value}")
    print(*runner.run(project.find_notebook(arguments.chapter), given, arguments.out), sep="\n")


def book(arguments: argparse.Namespace) -> None:
    project = Project.find()
    if project.is_shipped and arguments.store:
        raise RefprobeError("--store writes into the chapters. Make your own with `refprobe copy DIR` first.")
    out = arguments.out or (Path("_build", arguments.edition) if project.is_shipped else None)
    edition = Edition(project, arguments.edition, out)
    if arguments.store and (arguments.no_run or edition.name != "quick"):
        raise RefprobeError("--store keeps a run of the quick edition. Leave out --no-run and --edition.")
    if arguments.out and arguments.out.resolve().is_relative_to((project.root / "book").resolve()):
        raise RefprobeError("book/ holds the published edition. Choose another --out, or leave it out.")
    chapters = [project.source(chapter).stem for chapter in arguments.chapters or project.chapters()]
    if arguments.stale:
        stale = edition.stale(chapters)
        print("\n".join(f"{chapter}: {reason}" for chapter, reason in stale.items()) or "Nothing is stale.")
        return
    if not arguments.no_render:
        Outputs(edition.build, "book").check(["html"])
    if not arguments.no_run:
        edition.run(chapters, arguments.force or bool(arguments.chapters), arguments.store)
    if arguments.no_run or not arguments.no_render:
        pages = edition.pages(chapters)
        if not arguments.no_render:
            print(f"The {edition.name} edition: {render(project, pages, edition.build)}")


def copy(arguments: argparse.Namespace) -> None:
    added, kept = Project.find(here=False).copy_to(arguments.folder)
    for name in kept:
        print(f"Kept your {name}, which differs from this release's.")
    print(f"Added {len(added)} files. The chapters to edit are in {arguments.folder / 'notebooks'}.")


def sweep(arguments: argparse.Namespace) -> None:
    from refprobe_lib.running import sweep  # here, since the command has its name

    if arguments.jobs < 1 or (arguments.jobs > 1 and arguments.scheduler):
        raise RefprobeError("--jobs takes 1 or more, for local runs. With --scheduler, add workers instead.")
    runs = sweep.read_grid(arguments.grid)
    if arguments.dry_run:
        print(*map(sweep.describe, runs), sep="\n")
        return
    out = arguments.out or Path("runs", arguments.grid.stem)
    failed = sweep.sweep(runs, out, arguments.scheduler, arguments.jobs)
    print(out / "results.csv", out / "results.html", sep="\n")
    if failed:
        names = "\n".join(map(sweep.describe, failed))
        raise RefprobeError(f"{len(failed)} of {len(runs)} runs failed; see {out / 'runs.csv'}.\n{names}")


def corpus(arguments: argparse.Namespace) -> None:
    loaded = load_corpus(arguments.source, arguments.protocol, arguments.pronouns)
    counts = summarise(loaded)
    if arguments.json:
        print(json.dumps(counts))
    else:
        print(loaded.name + " (synthetic)" * loaded.synthetic)
        print(*(f"  {name:<24}{count:>12,}" for name, count in counts.items()), sep="\n")
    for note in loaded.notes:
        print(note, file=sys.stderr)
    if counts["mentions"] and not counts["antecedent_datapoints"]:
        print(why_no_datapoints(loaded), file=sys.stderr)


def cache(arguments: argparse.Namespace) -> None:
    from refprobe_lib import cache  # here, since the command has its name

    sizes = cache.sizes()
    if arguments.clear:
        cache.clear()
        print(f"Freed {sum(sizes.values()) / 1e6:,.1f} MB in {cache.root()}")
        return
    print(cache.root())
    for kind, size in (sizes | {"total": sum(sizes.values())}).items():
        print(f"  {kind:<10}{size / 1e6:>12,.1f} MB")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="refprobe", description="Run and build a book on what language models know about reference."
    )
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    add = {}
    for command, purpose in {
        run: "run one chapter, with parameters of your own",
        book: "run an edition of the book and render it",
        copy: "copy the book into a folder of yours, for editing",
        sweep: "run one chapter over a grid of parameters",
        corpus: "count what a corpus holds",
        cache: "show the size of the cache, or empty it",
    }.items():
        arguments = commands.add_parser(
            command.__name__, help=purpose, description=f"{purpose.capitalize()}."
        )
        arguments.set_defaults(command=command)
        add[command] = arguments.add_argument

    add[run]("chapter", metavar="CHAPTER", help="a chapter's name, or the path of a notebook")
    add[run](
        *("-p", "--parameter"),
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter; a list is a,b or [a, b]",
    )
    add[run]("--list", action="store_true", help="show the chapter's parameters, and run nothing")
    add[run]("--out", type=_path, default=Path("runs"), metavar="DIR", help="where to write (default: runs)")

    add[book]("--edition", choices=["quick", "published"], default="quick", help="default: quick")
    add[book](
        "--chapter", dest="chapters", action="append", metavar="NAME", help="run just this; may be repeated"
    )
    add[book]("--stale", action="store_true", help="list the chapters that need a run, and why")
    add[book]("--no-run", action="store_true", help="render the stored outputs with today's prose")
    add[book]("--no-render", action="store_true", help="run the chapters but make no web pages")
    add[book]("--force", action="store_true", help="run a chapter even if nothing that it uses has changed")
    add[book]("--store", action="store_true", help="also write the outputs into notebooks/, for nbval")
    add[book]("--out", type=_path, metavar="DIR", help="write everything here (default: _build/EDITION)")

    add[copy]("folder", type=_path, metavar="DIR", help="files that are already there are never changed")

    add[sweep]("grid", type=_path, metavar="GRID.yml", help="a file with `chapter`, `grid` and `parameters`")
    add[sweep]("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    add[sweep]("--jobs", type=int, default=1, metavar="N", help="local runs at a time (default: 1)")
    add[sweep]("--dry-run", action="store_true", help="check the grid and list its runs")
    add[sweep]("--out", type=_path, metavar="DIR", help="where to write (default: runs/GRID)")

    add[corpus]("source", metavar="SOURCE", help="a corpus's name, a file or a folder")
    add[corpus]("--protocol", metavar="NAME", help="choose and split documents as a paper does")
    add[corpus]("--pronouns", type=_path, metavar="TABLE", help="a table of the language's pronouns")
    add[corpus]("--json", action="store_true", help="print the counts as JSON")

    add[cache]("--clear", action="store_true", help="delete cached corpora, models, states and probes")
    return top


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    try:
        arguments.command(arguments)
    except RefprobeError as error:
        print(f"refprobe: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("refprobe: stopped. The same command goes on from what is finished.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
