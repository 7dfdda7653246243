"""Time full-size builds beside their floor, and scoring beside a build. Nothing here passes or fails."""

import argparse
import compileall
import importlib
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
WHOLE_TABLE = HERE.parents[2] / "shared" / "data" / "hemonc-whole"
BUILD = Path(sys.executable).with_name("medkit-build")
EVAL = BUILD.with_name("medkit-eval")
PROMPT_CHARACTERS = 430
RULE_SETS = ("paper", "corrected")
# The run that each is compared with.
AGAINST = {
    "paper": "floor",
    "corrected": "floor",
    "match": "paper",
    "score": "paper",
    "tiled x10": "tiled",
    "daily, all": "daily, half",
}


def once(command):
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as messages, tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=messages, cwd=folder
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            messages.seek(0)
            sys.exit(f"Failed: {command}\n{messages.read()}")
        seconds = time.perf_counter() - start
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(commands, repeats):
    """Median seconds and highest peak memory. Taking turns spreads the machine's noise evenly."""
    rounds = [{name: once(command) for name, command in commands.items()} for _ in range(repeats)]
    return {
        name: (statistics.median(r[name][0] for r in rounds), max(r[name][1] for r in rounds))
        for name in commands
    }


def call(module, function, arguments):
    getattr(importlib.import_module(module), function)(*arguments)


def apart(module, function, *arguments):
    """A child inherits its parent's peak memory, so this process must stay small."""
    worker = multiprocessing.Process(target=call, args=(module, function, arguments))
    worker.start()
    worker.join()
    if worker.exitcode:
        sys.exit(f"Failed: {module}.{function}")


def build(snapshot, out, *flags, rules="paper"):
    return [BUILD, "--offline", "--snapshot", snapshot, "--out", out, "--rules", rules, *flags]


def at_full_size(snapshot, release, scratch):
    figures = json.loads((release / "manifest.json").read_bytes())["statistics"]
    print(f"{figures['updates']} updates under the paper rules, {os.cpu_count()} cores")
    weight = figures["updates"], figures["mean_evidence"], PROMPT_CHARACTERS
    apart("respond", "write_responses", release, scratch)
    responses = ["--pre", scratch / "pre.jsonl", "--post", scratch / "post.jsonl"]
    return {
        "floor": [sys.executable, HERE / "floor.py", snapshot, scratch, *weight],
        **{rules: build(snapshot, "out", rules=rules) for rules in RULE_SETS},
        "match": build(snapshot, "out", "--match", release / "medkit.parquet"),
        "score": [EVAL, "score", release, *responses],
        "--help": [BUILD, "--help"],
    }


def growing(release, scratch):
    """Pairs of runs that show how time grows: with the input, and with an experiment's batches."""
    for times in (1, 10):
        apart("tile", "tile_full_size", scratch / f"tiled-{times}", times)
    daily = [EVAL, "experiment", release, "--method", "last-label", "--by", "daily", "--out", "out"]
    return {
        "tiled": build(scratch / "tiled-1", "out"),
        "tiled x10": build(scratch / "tiled-10", "out"),
        "daily, half": [*daily, "--since", "2012-01-01"],
        "daily, all": daily,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--full",
        type=Path,
        help="a full-size snapshot [default: the whole real table, or else the tiled sample]",
    )
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--quick", action="store_true", help="leave out the long runs")
    options = parser.parse_args()
    compileall.compile_dir(HERE.parents[1] / "pipeline", quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        full, release = scratch / "full", scratch / "release"
        if options.full:
            full = options.full.resolve()
        elif WHOLE_TABLE.is_dir():
            apart("deal", "deal", WHOLE_TABLE, full)
        else:
            apart("tile", "tile_full_size", full, 1)
        once(build(full, release, "--seed", 1))
        results = measure(at_full_size(full, release, scratch), options.repeats)
        if not options.quick:
            results |= measure(growing(release, scratch), 1)

    for name, (seconds, peak) in results.items():
        other = AGAINST.get(name)
        ratio = f"{seconds / results[other][0]:5.2f} x {other}" if other else ""
        print(f"{name:14}{seconds:6.2f} s{peak:7.0f} MiB  {ratio}")


if __name__ == "__main__":
    main()
