"""Print the table of book/manual/speed.md. Run it on a quiet machine."""

import argparse
import os
import platform
import re
from importlib import import_module
from pathlib import Path

import torch

from refprobe_lib import hardware

GROUPS = (
    "extraction",
    "probes",
    "attention",
    "events",
    "patching",
    "probabilities",
    "chapter",
    "scale",
    "precision",
)


def processor() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    fast = "with" if hardware.gains_from_bfloat16(torch.device("cpu")) else "without"
    return f"{name[1] if name else platform.processor()}, {torch.get_num_threads()} threads, {fast} bfloat16"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)} (default: all)")
    groups = parser.parse_args().groups or GROUPS
    if unknown := set(groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    os.environ |= {"CUDA_VISIBLE_DEVICES": "", "TRANSFORMERS_VERBOSITY": "error"}
    print(f"{processor()}, torch {torch.__version__}\n")
    print("| Work | Against | Theirs | Ours | Ratio | Notes |\n| --- | --- | --- | --- | --- | --- |")
    for group in groups:
        for row in import_module(f"benchmarks.{group}").rows():
            print(row, flush=True)


if __name__ == "__main__":
    main()
