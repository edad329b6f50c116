"""Each way to install works outside the checkout. These need the package index, so only `make installs` runs them."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import tomllib
from zipfile import ZipFile

import pytest
from action_runner import ACTION, environment, finished

import agent_economics as ae
from builders import ROOT, decide, evidence, write_json

pytestmark = pytest.mark.install

MEMBERS = sorted(folder.name for folder in ROOT.glob("packages/*"))
PINS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["uv"]["constraint-dependencies"]
OUTSIDE = {
    name: value
    for name, value in os.environ.items()
    if name not in ("VIRTUAL_ENV", "PYTHONPATH", "UV_PYTHON", "UV_PROJECT_ENVIRONMENT") and not name.startswith("GIT_")
}


def run(cwd, *words, code=0, **variables):
    done = subprocess.run(words, cwd=cwd, env=OUTSIDE | variables, capture_output=True, text=True)
    assert done.returncode == code, f"{words}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, without what git ignores, as the one commit of a new repository."""
    copy = tmp_path_factory.mktemp("repository")
    for name in run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    run(copy, "git", "init")
    run(copy, "git", "add", ".")
    run(copy, "git", "-c", "user.name=test", "-c", "user.email=", "commit", "--no-gpg-sign", "-m", "Copy")
    return copy


def build(source, out):
    """The wheel, built from the source distribution."""
    run(out, "uv", "build", "--python", sys.executable, "--out-dir", out, source)
    (wheel,) = out.glob("*.whl")
    return wheel


def install(folder, installer, *requirements):
    """A new environment that holds these; gives its folder of programs."""
    programs = folder / "venv/bin"
    if installer == "uv":
        run(folder, "uv", "venv", "--python", sys.executable, "venv")
        run(folder, "uv", "pip", "install", "--python", programs / "python", *requirements)
    else:
        run(folder, sys.executable, "-m", "venv", "venv")
        run(folder, programs / "pip", "install", "--no-compile", *requirements)
    return programs


def shipped(wheel):
    return {name for name in ZipFile(wheel).namelist() if ".dist-info/" not in name}


def sources(repository, member="*"):
    files = repository.glob(f"packages/{member}/src/**/*")
    return {"/".join(file.relative_to(repository).parts[3:]) for file in files if file.is_file()}


@pytest.mark.parametrize("member", MEMBERS)
def test_a_member_builds_alone_with_its_types_and_readme(repository, tmp_path, member):
    alone = shutil.copytree(repository / "packages" / member, tmp_path / "alone")
    wheel = build(alone, tmp_path)
    assert shipped(wheel) == sources(repository, member) >= {f"{member.replace('-', '_')}/py.typed"}
    (metadata,) = (name for name in ZipFile(wheel).namelist() if name.endswith("/METADATA"))
    assert f"\n# {member}\n" in ZipFile(wheel).read(metadata).decode()


@pytest.mark.parametrize(("installer", "source"), [("uv", "wheel"), ("uv", "git"), ("pip", "git")])
def test_the_whole_product_installs_and_every_entry_point_runs(repository, tmp_path, installer, source):
    requirement = build(repository, tmp_path) if source == "wheel" else f"git+{repository.as_uri()}"
    programs = install(tmp_path, installer, requirement)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    assert not list(site.glob("ae_*.dist-info"))
    for name in (*sources(repository), "ae_tui/app.tcss", "agent_economics/py.typed"):
        assert (site / name).is_file()
    examples = shutil.copytree(repository / "examples", tmp_path / "examples")
    for program in (["agent-economics"], ["ae-cli"], ["python", "-m", "agent_economics"]):
        words = (programs / program[0], *program[1:], "evaluate", "--ci", examples / "support")
        assert run(tmp_path, *words, code=3).startswith("# Decision: ASSIST")
    assert "review" in run(tmp_path, programs / "ae-tui", "--help")
    run(tmp_path, programs / "python", "-c", "import ae_tui.app")
    assert "$0.433" in run(tmp_path, programs / "ae-cli", "usage", examples / "claude-code")
    study = run(tmp_path, programs / "ae-cli", "frontier", examples / "compute-frontier", "--output-dir", "out")
    assert study.startswith("# Decision: ADOPT routed")


@pytest.mark.parametrize(("installer", "members"), [("uv", ["ae-adapters"]), ("pip", ["ae-kernel", "ae-adapters"])])
def test_the_two_small_packages_run_the_vendor_example(repository, tmp_path, installer, members):
    urls = [f"git+{repository.as_uri()}#subdirectory=packages/{member}" for member in members]
    python = install(tmp_path, installer, *urls) / "python"
    listed = json.loads(run(tmp_path, "uv", "pip", "list", "--python", python, "--format", "json"))
    names = {package["name"] for package in listed}
    assert {name for name in names if name.startswith(("ae-", "agent-"))} == {"ae-kernel", "ae-adapters"}
    assert not names & {"numpy", "scipy", "textual", "rich"}
    example = shutil.copytree(repository / "examples/vendor-mapper", tmp_path / "example")
    run(example, python, "gateway_mapper.py", "gateway.jsonl", "--evidence", "evidence", "--out", "b.json")
    code = "import ae_adapters as a, ae_kernel as k; print(k.evaluate_bundle(a.load_normalized_json_bundle('b.json')).decision)"
    assert run(example, python, "-c", code) == "ASSIST\n"


def action_step(repository, workspace, code):
    """Runs the step's own shell lines on Parquet evidence that gives SCALE."""
    ae.convert(write_json(workspace / "bundle.json", evidence()), out=workspace / "parts", format="parquet")
    variables = environment(workspace / "temp", evidence="parts")
    variables |= {"AE_PYTHON": sys.executable, "GITHUB_ACTION_PATH": str(repository)}
    script = textwrap.dedent(ACTION.partition("run: |\n")[2])
    log = run(workspace, "bash", "-eo", "pipefail", "-c", script, code=code, **variables)
    return finished(workspace / "temp", code, log)


def test_the_action_installs_its_checkout_with_the_pinned_versions(repository, tmp_path):
    done = action_step(repository, tmp_path, 0)
    assert (done.outputs["decision"], done.outputs["contract-digest"]) == ("SCALE", decide().decision_contract_digest)
    installed = (
        re.search(r"Successfully installed (.*)", done.log)[1]
        .lower()
        .replace("_", "-")
        .replace("s.zstd", "s-zstd")
        .split()
    )
    pinned = {pin.split()[0].replace("==", "-") for pin in PINS}
    assert [name.rpartition("-")[0] for name in installed if name not in pinned] == ["agent-economics"]
    assert run(repository, "git", "status", "--porcelain", "--ignored") == ""


def test_a_pin_that_cannot_be_installed_fails_the_action(repository, tmp_path):
    project = shutil.copytree(repository, tmp_path / "checkout") / "pyproject.toml"
    project.write_text(re.sub(r"msgspec==[\d.]+", "msgspec==0.0.0", project.read_text()))
    done = action_step(project.parent, tmp_path, 2)
    assert (done.outputs["decision"], done.files) == ("INCOMPLETE", ["report.md"])
    assert "The install failed" in done.summary
    assert "msgspec==0.0.0" in done.summary
