"""What a rebuild compiles and what it reuses, with the real compiler and ninja on tiny sources."""

import ctypes
import os
import shlex
import shutil
from pathlib import Path

import pytest

from alignd_ops import BuildError
from alignd_ops.jit import cpu, isa, objects, sources, toolchain

FILES = {
    "common/tens.h": "#define TENS 10\n",
    "cpu/first.h": '#include "common/tens.h"\n',
    "cpu/first.cpp": '#include "first.h"\nint first() { return TENS; }\n',
    "cpu/second.cpp": "int second() { return 1; }\n",
    "bindings/cpu_sum.cpp": "int first(), second();\n"
    'extern "C" __attribute__((visibility("default"))) int sum() { return first() + second(); }\n',
}
EVERYTHING = ["cpu_sum", "first", "second"]


class Checkout:
    """Tiny sources, and a compiler that notes what it compiles and runs the script `hook` after each file."""

    def __init__(self, folder, monkeypatch):
        self.root, self.log, self.hook = folder / "a $b: c", folder / "log", folder / "hook"
        for name, text in FILES.items():
            self.write(name, text)
        self.hook.touch()
        script = folder / "compiler"
        script.write_text(
            f'case "$*" in *-fsyntax-only*) exit;; --version) echo "$VERSION"; exit;; esac\n'
            f'{shlex.join(toolchain.find_compiler())} "$@" || exit\n'
            f'for last; do :; done\ncase "$last" in *.o) echo "$last" >> {self.log}; . {self.hook};; esac\n'
        )
        monkeypatch.setenv("CXX", f"sh {script}")
        monkeypatch.setenv("ALIGND_CACHE_DIR", str(folder / "the $cache"))
        monkeypatch.setattr(toolchain, "link_flags", lambda *_: ["-shared", "-nostdlib"])
        for module in (sources, cpu):
            monkeypatch.setattr(module, "source_dir", lambda: self.root)

    def write(self, name, text):
        """Every file gets the same old modification time."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (1, 1))

    def build(self):
        """Returns what the library computes, and the files that were compiled for it."""
        self.log.write_text("")
        value = ctypes.CDLL(str(cpu.library(isa.chosen_level()))).sum()
        return value, sorted(Path(line).stem for line in self.log.read_text().splitlines())


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    checkout = Checkout(tmp_path, monkeypatch)
    assert checkout.build() == (11, EVERYTHING)
    return checkout


def test_a_change_recompiles_only_what_it_reaches_whatever_the_times(checkout):
    checkout.write("cpu/second.cpp", "int second() { return 2; }\n")
    assert checkout.build() == (12, ["second"])
    checkout.write("common/tens.h", "#define TENS 20\n")
    assert checkout.build() == (22, ["first"])
    checkout.write("cpu/second.cpp", FILES["cpu/second.cpp"])
    assert checkout.build() == (21, [])


def test_another_checkout_reuses_the_objects(checkout, tmp_path):
    checkout.root = shutil.copytree(checkout.root, tmp_path / "other")
    checkout.write("cpu/second.cpp", "int second() { return 3; }\n")
    assert checkout.build() == (13, ["second"])


def test_other_flags_or_another_compiler_reuse_nothing(checkout, monkeypatch):
    monkeypatch.setenv("ALIGND_CXXFLAGS", "-DOTHER")
    assert checkout.build() == (11, EVERYTHING)
    monkeypatch.setenv("VERSION", "newer")
    checkout.write("cpu/second.cpp", "int second() { return 2; }\n")
    assert checkout.build() == (12, EVERYTHING)


def test_a_damaged_object_is_compiled_again(checkout):
    (kept,) = Path(os.environ["ALIGND_CACHE_DIR"]).glob("objects/first-*")
    kept.write_bytes(kept.read_bytes()[:-1])
    checkout.write("cpu/second.cpp", "int second() { return 2; }\n")
    assert checkout.build() == (12, ["first", "second"])


def test_an_error_is_shown_and_the_files_that_compiled_are_kept(checkout, monkeypatch):
    monkeypatch.setattr(toolchain, "job_count", lambda: 2)
    checkout.write("common/tens.h", "#define TENS 30\n")
    checkout.write("cpu/second.cpp", "#error out of cheese\n")
    with pytest.raises(BuildError, match=r"second.cpp:1.*out of cheese"):
        checkout.build()
    checkout.write("cpu/second.cpp", FILES["cpu/second.cpp"])
    assert checkout.build() == (31, [])


def test_an_edit_during_the_build_leaves_nothing_behind_even_if_it_is_undone(checkout):
    checkout.write("common/tens.h", "#define TENS 40\n")
    checkout.hook.write_text(f"echo '#define TENS 40' > {shlex.quote(str(checkout.root / 'common/tens.h'))}")
    with pytest.raises(BuildError, match="changed while they were being compiled"):
        checkout.build()
    checkout.hook.write_text("")
    assert checkout.build() == (41, ["first"])


def test_an_edit_while_waiting_for_the_lock_does_not_go_under_the_old_name(checkout, monkeypatch):
    checkout.write("common/tens.h", "#define TENS 50\n")
    with monkeypatch.context() as patch, pytest.raises(BuildError, match="changed while"):
        patch.setattr(cpu.cache, "_acquire", lambda _: checkout.write("common/tens.h", "#define TENS 60\n"))
        checkout.build()
    checkout.write("common/tens.h", "#define TENS 50\n")
    assert checkout.build() == (51, ["first"])


def test_ninja_comes_from_its_package_and_not_from_path(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert toolchain.run([str(objects.find_ninja.__wrapped__()), "--version"]).startswith("1.")
    monkeypatch.setattr(objects.importlib.metadata, "distributions", lambda name: [])
    with pytest.raises(BuildError, match="pip install ninja"):
        objects.find_ninja.__wrapped__()
