"""Run all the benchmarks, or those named, each in a process of its own."""

import os
import platform
import subprocess
import sys

from knnbatch.threads import cores

ALL = ("search", "job", "cluster", "growth", "waiting", "reading", "report", "accuracy", "tuning")


def main(names: list[str]) -> None:
    if unknown := set(names) - set(ALL):
        sys.exit(f"There is no benchmark {', '.join(sorted(unknown))}. Choose from {', '.join(ALL)}.")
    print(f"{platform.machine()}, {cores()} cores, Python {platform.python_version()}", flush=True)
    # As on a user's machine, Python keeps its bytecode and BLAS picks the kernels for this processor.
    unset = ("PYTHONDONTWRITEBYTECODE", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    for name in names or ALL:
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], env=environment, check=True)


main(sys.argv[1:])
