"""`ae_frontier` and `ae_render` leave every use of the file system to `ae_adapters`."""

import ast

import pytest

from builders import ROOT

FILE_MODULES = {"os", "shutil", "tempfile", "glob", "mmap", "fileinput", "gzip", "zipfile", "tarfile"}
FILE_CALLS = {
    *("open", "read_text", "read_bytes", "write_text", "write_bytes", "touch", "mkdir", "rmdir", "unlink", "rename"),
    *("stat", "lstat", "exists", "is_dir", "is_file", "is_symlink", "samefile", "iterdir", "glob", "rglob"),
    *("resolve", "absolute", "readlink", "cwd", "chmod"),
}
ADAPTER_PLUMBING = {
    "ae_adapters.io.files",
    "ae_adapters.io.writing",
    "ae_adapters.io.formats.json_text",
    "ae_adapters.store.bundles.loading",
}


def file_uses(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.split(".")[0] in FILE_MODULES)
        elif isinstance(node, ast.ImportFrom):
            only_a_type = [alias.name for alias in node.names] == ["PathLike"]
            if node.module in ADAPTER_PLUMBING or (node.module.split(".")[0] in FILE_MODULES and not only_a_type):
                yield node.module
        elif isinstance(node, ast.Call):
            called = ast.unparse(node.func).rpartition(".")[2]
            if called in FILE_CALLS:
                yield called


@pytest.mark.parametrize("package", ["ae-frontier", "ae-render"])
def test_the_package_never_uses_the_file_system(package):
    modules = sorted((ROOT / "packages" / package / "src").rglob("*.py"))
    assert modules
    assert [(module.name, use) for module in modules for use in file_uses(module.read_text("utf-8"))] == []


@pytest.mark.parametrize(
    "source", ["open(name)", "(folder / name).stat()", "import os.path", "from os.path import realpath"]
)
def test_a_use_of_the_file_system_is_seen(source):
    assert list(file_uses(source))
