"""Every console and Python block of the manual runs, and prints what the page shows."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ae_cli.arguments.parser import build_parser
from builders import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]


def blocks(page):
    return re.findall(r"^```(console|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def pattern(shown):
    """`...` stands for any lines when alone on its line, and else for any part of one."""
    lines = ["(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n" for line in shown]
    return "".join(lines)


@pytest.fixture
def shell(tmp_path):
    """Runs commands in a copy of the examples, where `uv run` means this environment."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copy(ROOT / "Makefile", tmp_path)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/uv").write_text('#!/bin/sh\nshift\nexec "$@"\n')
    (tmp_path / "bin/uv").chmod(0o755)
    path = os.pathsep.join((str(tmp_path / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]))
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")} | {"PATH": path}

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        return done.stdout

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: str(page.relative_to(ROOT)))
def test_the_page_works_as_written(page, shell, tmp_path):
    for kind, text in blocks(page):
        if kind == "python":
            (tmp_path / "snippet.py").write_text(text, encoding="utf-8")
            shell(sys.executable, "snippet.py")
            continue
        for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
            printed = shell("bash", "-c", command)
            assert re.fullmatch(pattern(shown.splitlines()), printed), f"$ {command}\n{printed}"


def test_every_link_leads_somewhere():
    pages = [*PAGES, ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md"]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8"))
    ]
    assert links
    for page, link in links:
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), f"{page.name}: {link}"
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], link


def test_every_page_that_the_source_names_exists():
    sources = [file.read_text(encoding="utf-8") for file in ROOT.glob("packages/*/src/**/*.py")]
    named = {path for source in sources for path in re.findall(r"docs/[\w/]+\.md", source)}
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    pages = [page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"]({page})" not in readme] == []


def flags_of(parser):
    for action in parser._actions:
        yield from (flag for flag in action.option_strings if flag.startswith("--"))
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from flags_of(command)


def test_every_flag_is_on_a_page_for_users():
    pages = [page for part in ("start", "guides", "reference") for page in ROOT.glob(f"docs/{part}/*.md")]
    shown = {flag for page in pages for flag in re.findall(r"--\w[\w-]*", page.read_text(encoding="utf-8"))}
    flags = set(flags_of(build_parser()))
    assert {"--version", "--seed"} <= flags
    assert sorted(flags - shown) == []
