"""Fuzz the readers through the commands that use them: `run.py SECONDS [READER...]`.

Any outcome but a result or the program's own error is a fault. Each is kept in out/fuzz/, with its traceback.
"""

import functools
import io
import os
import random
import shutil
import sys
import tempfile
import traceback
import zlib
from contextlib import chdir, redirect_stderr, redirect_stdout
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from pkgutil import walk_packages

import atheris
from mutations import restructured

ROOT = Path(__file__).resolve().parents[1]
KEPT = ROOT / "out/fuzz"
sys.path += [str(ROOT / "tests" / folder) for folder in ("", "adapters", "hardening")]

with atheris.instrument_imports(include=["ae_adapters"], enable_loader_override=False):
    for found in walk_packages(import_module("ae_adapters").__path__, "ae_adapters."):
        import_module(found.name)

from reader_cases import prepare, readers  # noqa: E402

import ae_cli  # noqa: E402
from ae_kernel.contracts import contract  # noqa: E402
from ae_kernel.numeric import binomial  # noqa: E402


def fuzz(name, reader, seconds):
    """Fuzz one reader in the current folder. libFuzzer ends the process."""
    os.dup2(os.open("log", os.O_WRONLY | os.O_CREAT), 2)
    Path("corpus").mkdir()
    for number, seed in enumerate(reader.seeds):
        Path("corpus", str(number)).write_bytes(seed)

    def attempt(data):
        Path(reader.path).write_bytes(data)
        shutil.rmtree("out", ignore_errors=True)
        words = reader.lines()[zlib.crc32(data) % len(reader.commands)]
        try:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                ae_cli.main(words)
        except Exception as error:  # noqa: BLE001
            keep(name, data, words, error)

    flags = [f"-max_total_time={seconds}", f"-artifact_prefix={KEPT}/{name}.", "-max_len=30000", "-timeout=20"]
    atheris.Setup([name, "corpus", "-print_final_stats=1", *flags], attempt, custom_mutator=mutated)
    atheris.Fuzz()


def hasten():
    """Spend the time on reading, not on imports, on the disk or on what is the same in every run."""
    for module in walk_packages(ae_cli.__path__, "ae_cli."):
        import_module(module.name)
    os.fsync = lambda _: None
    for module, name in ((ae_cli.arguments.parser, "build_parser"), (contract, "_terms"), (binomial, "_tail_within")):
        setattr(module, name, functools.cache(getattr(module, name)))


def mutated(data, size, seed):
    chance = random.Random(seed)
    return (restructured(data, chance) if chance.random() < 0.7 else atheris.Mutate(data, size))[:size]


def keep(name, data, words, error):
    """Keep one input for each place that raises, and go on."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    stem = f"{name}.{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
    (KEPT / stem).write_bytes(data)
    (KEPT / f"{stem}.txt").write_text(
        " ".join(words) + "\n" + "".join(traceback.format_exception(error)), errors="replace"
    )


def passes(name, seconds):
    """Fuzz a reader in a process and a folder of its own, and print what it found."""
    for older in KEPT.glob(f"{name}.*"):
        older.unlink()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare(Path(folder))
        process = get_context("fork").Process(target=fuzz, args=(name, readers(Path(folder))[name], seconds))
        process.start()
        process.join()
        log = Path("log").read_text(errors="replace")
    executions = "".join(log.partition("number_of_executed_units:")[2].split()[:1]) or "no"
    faults = [path for path in KEPT.glob(f"{name}.*") if path.suffix != ".txt"]
    print(f"{name}: {executions} executions, {len(faults)} faults", flush=True)
    if process.exitcode:
        print(log[-2000:], file=sys.stderr)
    return not faults and not process.exitcode


def main(seconds, *names):
    hasten()
    KEPT.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder))
        names = names or list(readers(Path(folder)))
    failed = [name for name in names if not passes(name, seconds)]
    return f"See out/fuzz/ for {', '.join(failed)}." if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
