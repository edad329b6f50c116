import importlib
import os
import subprocess
import sys
from hashlib import sha256

import pytest

import agent_economics as ae
from ae_kernel.contracts.fingerprint import dependency_fingerprint

RUN = "\ndef run(view):\n    return x\n"
# Each module reads `@` somewhere outside the text of `run`.
REACHED = {
    "constant": "x = @" + RUN,
    "nested constant": "x = {'a': [({@, 'b', 'c'},)]}" + RUN,
    "helper": "def x():\n    return @" + RUN,
    "helper of a helper": "def y():\n    return @\ndef x():\n    return [y() or x() for _ in 'a']" + RUN,
    "default": "n = @\ndef run(view, n=n):\n    return n",
    "keyword default": "n = @\ndef run(view, *, n=n):\n    return n",
    "closure": "def make(n):\n    def run(view):\n        return n\n    return run\nrun = make(@)",
    "decorator": "def d(f):\n    @functools.wraps(f)\n    def g(v):\n        return f(v) + @\n    return g\n"
    "@d\ndef run(view):\n    return 0",
    "cached helper": "@functools.cache\ndef x():\n    return @" + RUN,
    "partial": "x = functools.partial(max, @)" + RUN,
    "pattern": "x = re.compile('a@')" + RUN,
    "function attribute": "def x(): pass\nx.limit = @" + RUN,
    "outside function": "x = (None, operator.le, operator.ge)[@]" + RUN,
    "shared list": "a, b = [1], [2]\nx = [a, b, (None, a, b)[@]]" + RUN,
    "set that reaches itself": "def y():\n    return x, @\nx = {y, 'a', 'b'}" + RUN,
    "class constant": "class x:\n    n = @" + RUN,
    "inherited method": "class B:\n    def m(self):\n        return @\n"
    "class x(B):\n    def k(self):\n        return super().m()" + RUN,
    **{
        kind: f"class x:\n    @{kind}\n    def m(self):\n        return @" + RUN
        for kind in ("staticmethod", "classmethod", "property", "functools.cached_property")
    },
    "enum": "class x(enum.Enum):\n    A = @" + RUN,
    "dataclass": "@dataclasses.dataclass\nclass C:\n    n: int\nx = C(@)" + RUN,
    "slot default": "@dataclasses.dataclass(slots=True)\nclass x:\n    n: int = @" + RUN,
    "struct default": "class x(msgspec.Struct):\n    n: int = @" + RUN,
    "struct method": "class C(msgspec.Struct):\n    def m(self):\n        return @\nx = C()" + RUN,
    "tuple method": "class C(typing.NamedTuple):\n    n: int\n    def m(self):\n        return @\nx = C(0)" + RUN,
    "bound method": "class C:\n    def __init__(self, n):\n        self.n = n\n"
    "    def m(self, view):\n        return self.n\nrun = C(@).m",
    "module attribute": "from . import limits\nlimits.N = @\ndef run(view):\n    return limits.N",
    "rule in another package's factory": "import kit\ndef rule(view):\n    return @\nrun = kit.check(rule)",
}
IMPORTS = "import dataclasses, enum, functools, operator, re, typing, msgspec\n"


def filled_in(source, number):
    """An `@` that opens a line's text is a decorator's."""
    lines = [line if line.lstrip().startswith("@") else line.replace("@", str(number)) for line in source.split("\n")]
    return "\n".join(lines)


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Writes a module of the package `team` and returns its `run`."""
    (tmp_path / "team").mkdir()
    (tmp_path / "team/limits.py").write_text("N = 0\n")
    (tmp_path / "kit.py").write_text(
        "def check(rule):\n    def run(view):\n        return rule(view)\n    return run\n"
    )
    monkeypatch.syspath_prepend(tmp_path)

    def module(source):
        name = f"m{len(list(tmp_path.glob('team/m*.py')))}"
        (tmp_path / f"team/{name}.py").write_bytes(f"{IMPORTS}{source}\n".encode())
        importlib.invalidate_caches()
        return importlib.import_module(f"team.{name}").run

    yield module
    for name in [name for name in sys.modules if name.split(".")[0] in ("team", "kit")]:
        del sys.modules[name]


def test_the_implementation_fingerprint_is_that_of_the_tidied_source(load):
    run = load("if True:\r\n    def run(view):  \r\n        # é\t\r\n\r\n        return 1\r\n\r\n")
    assert ae.implementation_fingerprint(run) == sha256("def run(view):\n    # é\n\n    return 1".encode()).hexdigest()


def test_a_function_without_source_has_no_fingerprint():
    with pytest.raises(ValueError, match="no Python source"):
        ae.implementation_fingerprint(eval("lambda view: 1"))


@pytest.mark.parametrize("name", REACHED)
def test_only_the_dependency_fingerprint_follows_what_run_reaches(load, name):
    prints = []
    for number in (1, 1, 2):
        run = load(filled_in(REACHED[name], number))
        prints.append((ae.implementation_fingerprint(run), dependency_fingerprint(run)))
    first, same, other = prints
    assert first == same
    assert (first[0] == other[0], first[1] == other[1]) == (True, False)


def test_code_that_run_does_not_reach_changes_nothing(load):
    plain, padded = load("x = 1" + RUN), load("y = 2\ndef z():\n    return y\nx = 1" + RUN)
    assert dependency_fingerprint(plain) == dependency_fingerprint(padded)


@pytest.mark.parametrize("seed", ["1", "2"])
def test_dependency_fingerprints_are_equal_on_every_python_and_hash_seed(load, tmp_path, seed):
    for source in REACHED.values():
        load(filled_in(source, 1))
    script = (
        "from importlib import import_module; from ae_kernel.contracts.fingerprint import dependency_fingerprint as f\n"
        f"print(*(f(import_module(f'team.m{{n}}').run) for n in range({len(REACHED)})), end='')"
    )
    environment = os.environ | {"PYTHONHASHSEED": seed}
    out = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    assert sha256(out).hexdigest()[:16] == "00b94c75d512dc41"
