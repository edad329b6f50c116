import subprocess
import sys
import tomllib

from ae_cli.arguments.parser import VERSION
from builders import ROOT


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


MEMBERS = [project(folder) for folder in ROOT.glob("packages/*")]


def test_the_root_depends_on_what_its_members_do():
    needed = {item for member in MEMBERS for item in member["dependencies"] if not item.startswith("ae-")}
    assert set(project(ROOT)["dependencies"]) == needed


def test_every_package_bounds_msgspec_alike():
    bounds = [[item for item in member["dependencies"] if item.startswith("msgspec")] for member in MEMBERS]
    assert bounds == [bounds[0]] * len(MEMBERS)
    assert ",<" in bounds[0][0]


def test_every_package_is_built_by_one_exact_backend():
    files = [folder / "pyproject.toml" for folder in (ROOT, *ROOT.glob("packages/*"))]
    (backend,) = {item for file in files for item in tomllib.loads(file.read_text())["build-system"]["requires"]}
    assert backend.startswith("hatchling==")


def test_there_is_one_version():
    siblings = {item.split("==")[1] for member in MEMBERS for item in member["dependencies"] if item.startswith("ae-")}
    assert {member["version"] for member in (*MEMBERS, project(ROOT))} | siblings == {VERSION}


def test_evaluate_loads_no_heavy_package():
    code = "import sys, agent_economics, ae_cli; ae_cli.main(['evaluate', 'examples/support']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "ae_kernel" in loaded
    assert not loaded & {"numpy", "scipy", "google", "textual", "rich", "genai_prices", "jinja2", "markupsafe"}
    assert "python_calamine" not in loaded
