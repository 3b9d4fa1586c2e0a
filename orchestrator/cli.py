"""The command line. It imports nothing heavy, so that `--help` answers at once."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from data_pipelines.errors import InputError, redacted
from orchestrator.commands.hidden_packages import exit_if_hidden
from orchestrator.console import ERROR_PREFIX, INPUT_FAULT, say, show_traceback
from orchestrator.run.bench.rows import ROWS
from orchestrator.spec.conventions import DESCRIPTIONS

_INTERRUPTED = 130
_PIPE_CLOSED = 141
# At Python's 700, the collector walks the libraries and the trees again and again, for seconds in all.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_ON_STOPPING = {
    "sweep": "Stopped. Finished epochs are stored; the same command resumes.",
    "prepare": "Stopped. The same command resumes.",
}
_SWEEP_HELP = """\
settings:
  grid=NAME|FILE.yaml   on any text: best, treebank, baselines
                        on captions: vcpcfg, table5 (or table1), table2 to table4, coco_grammars,
                        consensus, controls, search
                        on PartIt: vlg_table2 to vlg_table5, or partit for every model
  data=DIR|URI          a prepared set, or one in its authors' layout (default: generated data)
  data=DIR,DIR          one table, with a column for each set
  train.sentences=N,N   train on samples of these sizes, for a learning curve
  out=DIR|URI           the store, such as s3://BUCKET/runs (default: runs)
  name=NAME             results go to OUT/sweeps/NAME (default: the grid's name)
  seeds=N  epochs=N     more of either trains only what is new
  protocol=field        no punctuation, selection by dev likelihood, and the scores of recent papers
  selection.by=RULE     agreement, likelihood or last (default: the family's); it trains nothing again
  teachers=ROW,ROW      teach the PCFGs; also consensus(ROW+ROW), high(ROW), file(PATH), MODULE:CLASS
  direction=SIDE        right, left or auto: the side to which the language branches
  only=GLOB,GLOB        keep the configurations whose names match; -GLOB leaves them out
  model=MODULE:CLASS    a model of your own, added to the grid; with no grid=, run alone
  consensus.of=GLOB,GLOB  one more row, from the votes of these
  images=real,shuffled,random  each grounded configuration with its controls
  trees=NAME=FILES      another program's test trees, as a row
  search.budget=EPOCHS  search by agreement; a value may be uniform(A,B), loguniform, randint or choice
  fasttext=FILE         word vectors, .bin or .vec
  norms=FILE,FILE       ratings of concreteness, for table3
  address=auto|HOST:PORT  a running Ray cluster (default: start a local one)
  cpus_per_trial=N  gpus_per_trial=SHARE   default: 1, and a GPU where that is quicker
  memory=GB             larger image features are streamed from disk (default: 2)
  prune=true            remove unselected weights as each configuration ends
  tracking_uri=URI      an MLflow server (default: SQLite in OUT)
  model.KEY=VALUE  train.KEY=VALUE  and others: see docs/reference/keys.md

example:
  treesweep sweep grid=table5 data=mscoco only='*_hi' epochs=4
"""
_PARSE_HELP = """\
With --ensemble, CONFIG may be several names or globs, separated by commas, and each family of
models has the same say. CONFIG may also be consensus, if the table has that row. An exported
parser takes no CONFIG: treesweep parse FOLDER [FILE].

example:
  treesweep parse runs/sweeps/table5 'original_hi,1_mhi_*' captions.txt --ensemble
"""
_PREPARE_HELP = """\
kinds:
  treebank OUT --train FILES --dev FILES --test FILES   bracketed trees, on one line or many
  text OUT --train FILES [--dev FILES --test FILES]     a sentence on each line, or CoNLL-U
  captions FILE OUT   a table with the columns caption, and image or features, and perhaps split
                      and tree; or the captions of Flickr8k or Flickr30k as they are handed out
  coco FOLDER OUT     MSCOCO's captions and photographs, unpacked or as zip files
  partit FOLDER OUT   a folder in the layout of PartIt's authors
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(redacted(message))  # it repeats the arguments that it refuses


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, not {text!r}")
    return int(text)


def _add_notation(command: argparse.ArgumentParser, title: str) -> None:
    option = command.add_argument_group(title).add_argument
    option("--brackets", choices=["labelled", "unlabelled"], help="whether each bracket begins with a label")
    option("--leaves", metavar="FORM", help="plain, word-lemma, morphemes, or the NAME of the word in {NAME=...}")


def parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = _Parser(prog="treesweep", description="Sweeps for visually grounded grammar induction.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, epilog: str | None = None) -> argparse.ArgumentParser:
        raw = argparse.RawDescriptionHelpFormatter
        return commands.add_parser(name, help=summary, description=summary, epilog=epilog, formatter_class=raw)

    sweep = command(
        "sweep", "Train a grid over many seeds, select checkpoints without gold, and score them.", _SWEEP_HELP
    )
    sweep.add_argument("settings", nargs="*", metavar="KEY=VALUE")
    sweep.add_argument("--dry-run", action="store_true", help="list the trials, their devices and the disk needed")
    sweep.add_argument(
        "--debug", action="store_true", help="train one trial in this process, with no Ray; store nothing"
    )

    evaluate = command("evaluate", "Score a file of trees against gold trees.")
    evaluate.add_argument("gold", type=Path, metavar="GOLD", help="a file of trees, labelled or not")
    evaluate.add_argument("predicted", type=Path, metavar="PREDICTED")
    conventions = "; ".join(f"{name}: {meaning}" for name, meaning in DESCRIPTIONS.items())
    evaluate.add_argument("--convention", choices=list(DESCRIPTIONS), default="vgnsl", help=conventions)
    dropping = "default: keep; drop goes by a token's characters, and kim by its gold tag"
    evaluate.add_argument("--punctuation", choices=["keep", "drop", "kim"], default="keep", help=dropping)
    usual = "default: gold's four commonest, and NP,VP,PP,ADJP"
    evaluate.add_argument("--labels", default="", metavar="A,B", help=f"give their recall ({usual})")
    evaluate.add_argument("--max-length", type=_positive, metavar="N", help="score sentences of up to N tokens")
    evaluate.add_argument("--json", action="store_true", help="print the scores as JSON")
    _add_notation(evaluate, "if GOLD can be read in two ways")

    def checkpoint_command(name: str, summary: str, epilog: str | None = None) -> argparse.ArgumentParser:
        sub = command(name, summary, epilog)
        may_be_exported = name == "parse"
        place = "such as runs/sweeps/table5" + (", or a folder that `export` wrote" if may_be_exported else "")
        sub.add_argument("sweep", metavar="SWEEP_DIR", help=place)
        row = "a configuration of its table, or CONFIG/CATEGORY"
        sub.add_argument("config", nargs="?" if may_be_exported else None, metavar="CONFIG", help=row)
        sub.add_argument("--seed", type=int, metavar="K", help="whose checkpoint to use (default: the first)")
        if name not in ("sample", "inspect"):
            sub.add_argument("--ensemble", action="store_true", help="in place of --seed: let all the seeds vote")
        if name not in ("export", "inspect"):
            sub.add_argument("--labelled", action="store_true", help="print a grammar's labelled trees")
        return sub

    parse = checkpoint_command("parse", "Parse sentences with a sweep's selected checkpoint.", _PARSE_HELP)
    parse.add_argument("file", type=Path, nargs="?", metavar="FILE", help="a sentence on each line (default: stdin)")
    parse.add_argument("--tokenized", action="store_true", help="split at spaces only")
    parse.add_argument("--json", action="store_true", help="print JSON Lines, with a PCFG's log_prob and marginals")
    parse.add_argument("--penn", action="store_true", help="print the Penn Treebank's form, for NLTK and EVALB")
    parse.add_argument("--svg", type=Path, metavar="FILE", help="also draw the trees, of up to 200 lines")
    parse.add_argument("--jobs", type=_positive, metavar="N", help="how many cores to use (default: all)")

    inspect = checkpoint_command("inspect", "Show what a grammar's symbols stand for, and write that as a page.")
    inspect.add_argument("--sentences", type=_positive, default=2000, metavar="N", help="to parse (default: 2000)")
    inspect.add_argument("--out", type=Path, metavar="FILE", help="the page (default: in SWEEP_DIR/inspect)")

    export = checkpoint_command("export", "Write a seed or an ensemble as a folder that parses with no store.")
    export.add_argument("out", type=Path, metavar="OUT", help="a new folder")

    sample = checkpoint_command("sample", "Draw sentences from a sweep's selected grammar.")
    sample.add_argument("--count", type=int, default=10, metavar="N", help="default: 10")
    sample.add_argument("--draw", type=int, default=1, metavar="N", help="another number gives other sentences")

    prepare = command("prepare", "Turn a data set as you have it into a folder for data=.", _PREPARE_HELP)
    prepare.add_argument("kind", choices=["treebank", "text", "captions", "coco", "partit"])
    prepare.add_argument("source", type=Path, nargs="?", metavar="SOURCE", help="for captions, coco and partit")
    prepare.add_argument("out", type=Path, metavar="OUT", help="a new folder; the same command resumes")
    prepare.add_argument("--replace", action="store_true", help="replace a set in OUT that came from other sources")
    option = prepare.add_argument_group("treebank and text").add_argument
    for split in ("train", "dev", "test"):
        option(f"--{split}", nargs="+", action="extend", metavar="FILES", help="files, folders or globs")
    option("--split-sentences", action="store_true", help="for text with a paragraph on each line")
    _add_notation(prepare, "treebank, if a file can be read in two ways")
    option = prepare.add_argument_group("all but partit").add_argument
    tokenisers = ["nltk", "whitespace", "characters"]
    option("--tokeniser", "--tokenizer", choices=tokenisers, help="for this text and for `parse` (default: nltk)")
    option("--keep-case", action="store_true", help="treat words that differ in letter case as different")
    option("--min-count", type=_positive, metavar="N", help="rarer words are unknown (default: 4, or 2 with no images)")
    option = prepare.add_argument_group("text, captions and coco").add_argument
    option("--parser", metavar="NAME|PATH", help="benepar's model, for gold trees (default with images: benepar_en3)")
    option("--no-gold", action="store_true", help="do not run benepar: there will be self-F1, but no F1")
    option("--held-out", type=_positive, metavar="N", help="images or sentences in dev, and in test (up to 1,000)")
    option("--seed", type=int, metavar="K", help="of the split (default: 1)")
    option("--tokenized", action="store_true", help="the text is split already, so split it at spaces only")
    option("--cpus", type=_positive, metavar="N", help="default: all")
    option = prepare.add_argument_group("captions and coco").add_argument
    network = "default: microsoft/resnet-101. The published MSCOCO features are reported to be ResNet-152's"
    option("--image-model", metavar="NAME|DIR", help=f"on Hugging Face ({network})")
    option("--images", type=Path, metavar="DIR", help="for captions: the photographs' folder (default: the table's)")
    option = prepare.add_argument_group("coco").add_argument
    option("--download", action="store_true", help="fetch the official zip files into SOURCE, about 20 GB")
    option("--mirror", metavar="URL", help="another server with the official layout")
    option("--year", choices=["2014", "2017"], help="default: the one in SOURCE; 2014 for a download")
    option("--split-file", type=Path, metavar="FILE", help="Karpathy's dataset_coco.json, in place of a seeded split")
    option("--restval", action="store_true", help="train on that file's restval images too")

    stats = command("stats", "Print the statistics of a PartIt set, and its faults.")
    stats.add_argument("data", type=Path, metavar="DATA", help="prepared, or in its authors' layout")

    report = command("report", "Make a sweep's tables, figures and report.html again, from its store alone.")
    report.add_argument("sweep", metavar="SWEEP_DIR", help="such as runs/sweeps/table5")
    columns = "the columns of results.tex, by heading, as in NP,F1,self-F1 (default: the sweep's latex_columns)"
    report.add_argument("--columns", metavar="A,B", help=columns)

    score = command("score", "Score a finished sweep on another treebank, with no training, and add its column.")
    score.add_argument("sweep", metavar="SWEEP_DIR", help="such as runs/sweeps/best.gum")
    score.add_argument("gold", type=Path, nargs="?", metavar="GOLD", help="a file of gold trees")
    score.add_argument("--name", metavar="NAME", help="of the column (default: the file's)")
    score.add_argument("--remove", metavar="NAME", help="take a column that was added away again")
    _add_notation(score, "if GOLD can be read in two ways")

    compare = command("compare", "Say whether the difference in F1 between two rows, or files of trees, is real.")
    compare.add_argument("sweep", metavar="SWEEP_DIR", help="such as runs/sweeps/table5")
    compare.add_argument("first", metavar="A", help="a row of its table, or a file of test trees")
    compare.add_argument("second", nargs="+", metavar="[SWEEP_DIR] B", help="another, which may be another sweep's row")
    where = "show the tag patterns and sentences where each wins, and write a row for each gold span to CSV"
    compare.add_argument("--examples", action="store_true", help=where)
    compare.add_argument("--csv", type=Path, metavar="FILE", help="for --examples (default: A-vs-B.csv)")
    default = "on PartIt (default: language, if both have it)"
    compare.add_argument("--modality", choices=["language", "vision"], help=default)
    compare.add_argument("--json", action="store_true", help="print the figures as JSON")

    option = command("bench", "Time the training steps, in a unit that compares across machines.").add_argument
    option("--data", type=Path, metavar="DIR", help="real captions for VG-NSL (default: generated ones)")
    option("--device", choices=["cpu", "cuda"], default="cpu", help="default: cpu")
    option("--only", nargs="+", choices=list(ROWS), metavar="ROW", help=f"some of {', '.join(ROWS)}")
    option("--turns", type=_positive, default=8, metavar="N", help="more give steadier figures (default: 8)")
    option("--json", action="store_true", help="print the figures as JSON")

    option = command(
        "doctor", "Say whether this machine, its GPUs, a store and a tracking server are ready."
    ).add_argument
    option("out", nargs="?", metavar="OUT", help="a store to try, a folder or a URI (default: $TREESWEEP_OUT, or none)")
    option("--tracking-uri", metavar="URI", help="an MLflow to try (default: $TREESWEEP_TRACKING_URI, or none)")
    option("--json", action="store_true", help="print the findings as JSON")

    def store_command(name: str, summary: str, place: str = "OUT|SWEEP_DIR") -> argparse.ArgumentParser:
        sub = command(name, summary)
        sub.add_argument("out", nargs="?", metavar=place, help="a folder or a URI (default: $TREESWEEP_OUT, or runs)")
        return sub

    status = store_command("status", "Show what is done, running and failed, and the time left, from the store alone.")
    status.add_argument("--json", action="store_true", help="print every trial, as JSON")

    prune = store_command("prune", "Remove the weights that no selection uses, after saying how much.", "OUT")
    prune.add_argument("--states", action="store_true", help="also the optimiser states, which more epochs go on from")
    prune.add_argument("--yes", "-y", action="store_true", help="do not ask")
    prune.add_argument("--dry-run", action="store_true", help="only say how much")

    verify = store_command("verify", "Check every file of a store against its checksum.", "OUT")
    verify.add_argument(
        "--repair", action="store_true", help="set damaged files aside, for the next sweep to make again"
    )

    sync = store_command("sync", "Send MLflow what it lacks of the store's sweeps.")
    sync.add_argument("--tracking-uri", metavar="URI", help="default: $TREESWEEP_TRACKING_URI, or the store's database")
    sync.add_argument("--experiment", metavar="NAME", help="default: the one that the sweep had")

    ui = store_command("ui", "Serve the MLflow UI for a store, on this machine only.", "OUT")
    ui.add_argument("--port", type=int, help="default: 5000 if it is free")
    database = "a database, such as postgresql://..., in place of the store's"
    ui.add_argument("--tracking-uri", metavar="URI", help=database)
    return parser, dict(commands.choices)


def main(argv: Sequence[str] | None = None) -> int:
    # Python's own traceback would show a password in a library's message.
    sys.excepthook = lambda _, error, __: show_traceback(error)
    argv = sys.argv[1:] if argv is None else argv
    parser, commands = parsers()
    if not argv or argv[0] not in commands:
        parser.parse_args(argv)  # prints the help or the fault, and exits
    arguments = commands[argv[0]].parse_intermixed_args(argv[1:])
    exit_if_hidden()
    # Results are read back as UTF-8, whatever the locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    for signum in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(signum) == signal.SIG_DFL:  # nohup's choice stands
            signal.signal(signum, signal.default_int_handler)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        status: int = import_module(f"orchestrator.commands.{argv[0]}").run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (InputError, OSError) as error:
        say(f"{ERROR_PREFIX}{error}")
        return INPUT_FAULT
    except MemoryError:
        say(f"{ERROR_PREFIX}out of memory. If `ulimit -v` sets a limit, raise it")
        return INPUT_FAULT
    except KeyboardInterrupt:
        say("Stopped." if argv[0] == "sweep" and arguments.debug else _ON_STOPPING.get(argv[0], "Stopped."))
        return _INTERRUPTED
