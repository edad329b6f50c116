"""The GitHub Action's step: install this checkout, decide, and tell the runner. It needs only the standard library."""

import json
import os
import secrets
import shlex
import subprocess
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, NamedTuple

CHECKOUT = Path(__file__).resolve().parents[1]
EXIT_CODES = {"SCALE": 0, "ADOPT": 0, "INCOMPLETE": 2, "ASSIST": 3, "HOLD": 3, "STOP": 4}
REPORT_FILES = {"json": "report.json", "junit": "report.xml", "markdown": "report.md", "html": "report.html"}
STEMS = {"evaluate": "report", "frontier": "frontier"}
SUMMARY_BYTES = 1024 * 1024  # the runner drops a longer summary whole
CUT = b"\n\nThe summary is cut at 1 MiB. The whole report is in the folder that the `report-dir` output names.\n"


class NoDecisionError(Exception):
    """The command did not get as far as a report. Holds what to do, and the message that says why."""


class Request(NamedTuple):
    """What the workflow asks for."""

    command: str
    path: str
    flags: list[str]


class SigningKey(NamedTuple):
    """A private key as PEM text, which is empty if nothing is to be signed."""

    pem: str
    passphrase: str


def take_signing_key() -> SigningKey:
    """Take the secrets out of the environment, so that the install and the decision do not see them."""
    return SigningKey(os.environ.pop("AE_SIGNING_KEY").strip(), os.environ.pop("AE_SIGNING_PASSPHRASE"))


def flag_for_each_line(name: str) -> list[str]:
    """The flag of the input's name, once for each line of the input."""
    lines = os.environ[f"AE_{name.upper()}"].splitlines()
    return [f"--{name}={line.strip()}" for line in lines if line.strip()]


def requested() -> Request:
    """The action's inputs. Those that the command does not take are passed too, so that it refuses them."""
    evidence, plan = os.environ["AE_EVIDENCE"].strip(), os.environ["AE_PLAN"].strip()
    if bool(evidence) == bool(plan):
        raise NoDecisionError("Give the action exactly one of the inputs `evidence` and `plan`.", "")
    try:
        flags = shlex.split(os.environ["AE_ARGS"])
    except ValueError as error:
        raise NoDecisionError("Correct the quoting of the input `args`.", str(error)) from None
    for name in ("assume", "by", "since", "until", "previous", "drop"):
        flags += flag_for_each_line(name)
    gates_segments = os.environ["AE_GATE_SEGMENTS"].strip().lower()
    if gates_segments not in ("true", "false"):
        raise NoDecisionError("Set the input `gate-segments` to true or false.", "")
    if gates_segments == "true":
        flags.append("--gate-segments")
    flags += [f"--accept={code}" for code in os.environ["AE_ACCEPT"].replace(",", " ").split()]
    for kind in ("contract", "evidence", "plan"):
        if (pin := os.environ[f"AE_EXPECT_{kind.upper()}"].strip()) != "any":
            flags.append(f"--expect-{kind}={pin}")
    return Request("frontier" if plan else "evaluate", plan or evidence, flags)


def call(python: Path, *words: str, **variables: str) -> tuple[int, str]:
    """Run a module, and give its exit code and all it printed. `-I` keeps the workspace's files off the import path."""
    command = [str(python), "-I", "-X", "utf8", "-m", *words]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=os.environ | variables
    )
    return done.returncode, done.stdout.decode(errors="replace")


def install_checkout(scratch: Path) -> Path:
    """Install the action's own checkout with its pinned versions in a new environment, and give that one's Python."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))
    pins = scratch / "pins.txt"
    pins.write_text("\n".join(project["tool"]["uv"]["constraint-dependencies"]), encoding="utf-8")
    python = scratch / "venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    extra = "cluster" if "--scheduler" in os.environ["AE_ARGS"] else "parquet"
    package = f"{CHECKOUT}[{extra}]"
    code, printed = call(Path(sys.executable), "venv", str(scratch / "venv"))
    if code == 0:
        code, printed = call(python, "pip", "install", "--no-compile", "--constraint", str(pins), package)
    if code != 0:
        raise NoDecisionError("The install failed. Check that the runner reaches a package index, and rerun.", printed)
    print(printed.strip().rpartition("\n")[2])
    return python


def decision_of(report: Any) -> str:
    """The decision that gives the exit code. Where segments are gated, it is that of the worst."""
    return str(report.get("segmented_by", {}).get("worst_decision", report["decision"]))


def decide(python: Path, request: Request, folder: Path) -> tuple[Any, bytes]:
    """Write the reports, and give the JSON one and the Markdown. Every exit code must be the decision's own."""
    if request.command == "frontier":
        runs = {"frontier.json": [f"--output-dir={folder}"]}
    else:
        runs = {name: ["--ci", f"--format={form}", f"--output={folder / name}"] for form, name in REPORT_FILES.items()}
    report = None
    for name, outputs in runs.items():
        code, printed = call(python, "agent_economics", request.command, *request.flags, *outputs, "--", request.path)
        if report is None and (folder / name).is_file():
            report = json.loads((folder / name).read_bytes())
            print(printed)
        if report is None or not (folder / name).is_file() or code != EXIT_CODES[decision_of(report)]:
            fix = f"`{request.command}` ended with code {code} and no sound report. Correct what it names, and rerun."
            raise NoDecisionError(fix, printed)
    return report, (folder / f"{STEMS[request.command]}.md").read_bytes()


def sign(python: Path, report: Path, key: SigningKey, scratch: Path) -> str:
    """Sign the JSON report, and give the path of the signed one. The key lies in `scratch`, which is private."""
    key_file, signed = scratch / "signing-key.pem", report.with_suffix(".signed.json")
    key_file.write_text(f"{key.pem}\n", encoding="utf-8")
    words = ("sign", str(report), f"--key={key_file}", f"--out={signed}")
    code, printed = call(python, "agent_economics", *words, AGENT_ECONOMICS_KEY_PASSPHRASE=key.passphrase)
    if code != 0:
        raise NoDecisionError("Signing failed. Check the inputs `signing-key` and `signing-passphrase`.", printed)
    return str(signed)


def refusal(folder: Path, fix: str, printed: str) -> bytes:
    """Replace whatever a broken run wrote with one page that says why. Indented text is never read as Markdown."""
    print(printed, fix, sep="\n")
    for file in folder.iterdir():
        file.unlink()
    quoted = "".join(f"    {line}\n" for line in printed.splitlines()[-20:])
    page = f"# Decision: INCOMPLETE\n\n{fix}\n\n{quoted}".encode(errors="backslashreplace")
    (folder / REPORT_FILES["markdown"]).write_bytes(page)
    return page


def outputs_of(report: Any) -> dict[str, str | None]:
    """The step's outputs, from either kind of report."""
    arms = report.get("arms", [])
    selected = [arm for arm in arms if arm["arm_id"] == report["selected_arm"]]
    manifest = selected[0] if selected else report.get("manifest", {})
    saving = report.get("saving")
    contracts = (each.get("decision_contract_digest") for each in (manifest, *arms))
    return {
        "decision": decision_of(report),
        "saving-usd": None if saving is None else f"{saving['total_usd']:.2f}",
        "selected-arm": report.get("selected_arm"),
        "contract-digest": next(filter(None, contracts), None),
        "evidence-digest": manifest.get("evidence_digest"),
        "plan-digest": report.get("plan_digest"),
    }


def publish(outputs: dict[str, str | None], page: bytes) -> None:
    """Write the outputs and the job summary. An arm's name may hold a line break, so values end at a random mark."""
    mark = secrets.token_hex(16)
    text = "".join(f"{name}<<{mark}\n{value or ''}\n{mark}\n" for name, value in outputs.items())
    with Path(os.environ["GITHUB_OUTPUT"]).open("ab") as file:
        file.write(text.encode(errors="backslashreplace"))
    if len(page) > SUMMARY_BYTES:
        page = page[: SUMMARY_BYTES - len(CUT)].rpartition(b"\n")[0] + CUT
    Path(os.environ["GITHUB_STEP_SUMMARY"]).write_bytes(page)


def main(install: Callable[[Path], Path] = install_checkout) -> int:
    """Run the step and give its exit code. The reports go to a new folder, which can hold no older one."""
    folder = Path(mkdtemp(prefix="agent-economics-", dir=os.environ["RUNNER_TEMP"]))
    mark = secrets.token_hex(16)
    print(f"::stop-commands::{mark}", flush=True)  # the log quotes users' text, and `##[` counts anywhere in a line
    key, signed = take_signing_key(), None
    try:
        request = requested()
        with TemporaryDirectory(dir=os.environ["RUNNER_TEMP"], ignore_cleanup_errors=True) as scratch:
            python = install(Path(scratch))
            report, page = decide(python, request, folder)
            if key.pem:
                signed = sign(python, folder / f"{STEMS[request.command]}.json", key, Path(scratch))
    except NoDecisionError as error:
        report, page = {"decision": "INCOMPLETE"}, refusal(folder, *error.args)
    except (OSError, json.JSONDecodeError) as error:
        report, page = {"decision": "INCOMPLETE"}, refusal(folder, "Check the runner's disk, and rerun.", str(error))
    print(f"::{mark}::")
    publish(outputs_of(report) | {"signed-report": signed, "report-dir": str(folder)}, page)
    if code := EXIT_CODES[decision_of(report)]:
        print(f"::error title=Agent Economics::The decision is {decision_of(report)}. The job summary says why.")
    return code


if __name__ == "__main__":
    sys.exit(main())
