"""Time full-size builds beside their floor, and scoring beside a build. Nothing here passes or fails."""

import argparse
import compileall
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
BUILD = Path(sys.executable).with_name("medkit-build")
EVAL = BUILD.with_name("medkit-eval")
PROMPT_CHARACTERS = 430


def once(command):
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - start, peak


def measure(commands, repeats):
    """Median seconds and highest peak memory. Taking turns spreads the machine's noise evenly."""
    rounds = [{name: once(command) for name, command in commands.items()} for _ in range(repeats)]
    return {
        name: (statistics.median(r[name][0] for r in rounds), max(r[name][1] for r in rounds))
        for name in commands
    }


def tiled(target, times):
    from tile import FULL_SIZE_COPIES, tile

    tile(target, FULL_SIZE_COPIES * times)


def answered(release, scratch):
    from respond import write_responses

    write_responses(release, scratch)


def apart(work, *arguments):
    """A child inherits its parent's peak memory, so this process must stay small."""
    worker = multiprocessing.Process(target=work, args=arguments)
    worker.start()
    worker.join()


def snapshot(given, target, times):
    if given:
        return given
    apart(tiled, target, times)
    return target


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", type=Path, help="a full-size snapshot [default: tiled sample]")
    parser.add_argument("--tenfold", type=Path, help="one of ten times that size")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    compileall.compile_dir(HERE.parents[1] / "pipeline", quiet=1)  # as an installation does
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        full = snapshot(options.full, scratch / "full", 1)
        tenfold = snapshot(options.tenfold, scratch / "tenfold", 10)

        def build(source, *flags, out="out"):
            return [BUILD, "--offline", "--snapshot", source, "--out", scratch / out, *flags]

        once(build(full, "--seed", 1, out="target"))
        figures = json.loads((scratch / "target/manifest.json").read_bytes())["statistics"]
        weight = figures["updates"], figures["mean_evidence"], PROMPT_CHARACTERS
        apart(answered, scratch / "target", scratch)
        responses = ["--pre", scratch / "pre.jsonl", "--post", scratch / "post.jsonl"]
        rule_sets = ("paper", "corrected")
        results = measure(
            {
                "floor": [sys.executable, HERE / "floor.py", full, scratch, *weight],
                **{rules: build(full, "--rules", rules) for rules in rule_sets},
                "match": build(full, "--match", scratch / "target/medkit.parquet"),
                "score": [EVAL, "score", scratch / "target", *responses],
                "--help": [BUILD, "--help"],
            },
            options.repeats,
        )
        large = {
            f"{rules} x10": build(tenfold, "--rules", rules, out="large") for rules in rule_sets
        }
        results |= measure(large, min(options.repeats, 3))

    print(f"{figures['updates']} updates under the paper rules, {os.cpu_count()} cores")
    against = {"paper": "floor", "corrected": "floor", "match": "paper", "score": "paper"}
    against |= {f"{rules} x10": rules for rules in rule_sets}
    for name, (seconds, peak) in results.items():
        ratio = (
            f"{seconds / results[against[name]][0]:5.2f} x {against[name]}"
            if name in against
            else ""
        )
        print(f"{name:14}{seconds:6.2f} s{peak:7.0f} MiB  {ratio}")


if __name__ == "__main__":
    main()
