"""The build machine's side, on small trees."""

import hashlib
import os
import subprocess
from dataclasses import replace
from unittest.mock import Mock

import pytest
from ansible_collections.cvm.lab.plugins.module_utils.stacks import (
    compilers,
    installing,
    kernel,
    sources,
    trees,
    workspace,
)
from ansible_collections.cvm.lab.plugins.module_utils.stacks.installed import Manifest
from ansible_collections.cvm.lab.plugins.module_utils.stacks.parts import HostKernel, Patch, Source
from ansible_collections.cvm.lab.plugins.module_utils.system.shell import Failure
from hypothesis import given, settings
from hypothesis import strategies as st


@pytest.fixture
def space(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace.Workspace, "install", lambda *_: None)
    (tmp_path / "work").mkdir()
    return workspace.Workspace(tmp_path / "work", tmp_path / "log")


@pytest.fixture
def pristine(tmp_path):
    (tmp_path / "source").mkdir()
    for name, text in {"a.c": b"a\n", "b.c": b"b\n", "dos.c": b"dos\r\n"}.items():
        (tmp_path / "source" / name).write_bytes(text)
        os.utime(tmp_path / "source" / name, (1, 1))
    return tmp_path / "source"


def change(name, old, new):
    return Patch(name=f"{new}.patch", sha256="", text=f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-{old}\n+{new}\n")


def test_only_the_files_of_a_changed_patch_become_newer(space, pristine):
    def newer(*patches):
        for path in space.tree.glob("*.c"):
            os.utime(path, (1, 1))
        trees.prepare(pristine, list(patches), space)
        return sorted(path.name for path in space.tree.glob("*.c") if path.stat().st_mtime > 1)

    assert newer(change("a.c", "a", "x"), change("b.c", "b", "y")) == ["a.c", "b.c"]
    (space.tree / "a.o").touch()
    assert newer(change("a.c", "a", "x"), change("b.c", "b", "z")) == ["b.c"]
    (pristine / "dos.c").unlink()
    assert newer(change("b.c", "b", "z")) == ["a.c"]
    assert {path.name: path.read_text() for path in space.tree.iterdir()} == {"a.c": "a\n", "b.c": "z\n", "a.o": ""}
    assert (pristine / "b.c").read_text() == "b\n"


def test_a_patch_fits_whatever_its_line_ends(space, pristine):
    from_windows = change("a.c", "a", "x")
    from_windows = replace(from_windows, text=from_windows.text.replace("\n", "\r\n"))
    trees.prepare(pristine, [change("dos.c", "dos", "new"), from_windows], space)
    assert ((space.tree / "dos.c").read_bytes(), (space.tree / "a.c").read_bytes()) == (b"new\r\n", b"x\n")


def test_a_patch_that_does_not_apply_says_where_and_changes_nothing(space, pristine):
    trees.prepare(pristine, [], space)
    with pytest.raises(Failure, match=r"y.patch does not apply.*\npatching file b.c\nHunk #1 FAILED"):
        trees.prepare(pristine, [change("a.c", "a", "x"), change("b.c", "other", "y")], space)
    assert (space.tree / "a.c").read_text() == "a\n"


def test_a_tag_is_pinned_to_its_commit_and_checked_out(space, pristine, tmp_path):
    script = "git init -q; git add .; git commit -qm 1; git tag -am v1 v1; echo later >a.c; git commit -qam 2"
    script = f'git() {{ command git -c user.name=t -c user.email=t@t "$@"; }}; {script}; git rev-parse HEAD~'
    first = subprocess.check_output(["sh", "-ec", script], cwd=pristine, text=True).strip()
    pinned = sources.pin(Source(git=f"file://{pristine}", ref="v1"), tmp_path, space)
    assert pinned.id == first
    assert (sources.fetch(pinned, tmp_path, space, tmp_path / "none", True) / "a.c").read_text() == "a\n"
    with pytest.raises(Failure, match="no branch or tag 'v2'"):
        sources.pin(Source(git=f"file://{pristine}", ref="v2"), tmp_path, space)


def test_an_archive_must_have_its_checksum(space, pristine, tmp_path):
    archive = tmp_path / "a.tar.gz"
    subprocess.run(["tar", "czf", archive, "-C", tmp_path, pristine.name], check=True)
    published = hashlib.sha256(archive.read_bytes()).hexdigest()
    with pytest.raises(Failure, match=f"has the checksum sha256:{published}"):
        sources.fetch(Source(archive=archive.as_uri(), id="0" * 64), tmp_path, space, archive, False)
    tree = sources.fetch(Source(archive=archive.as_uri(), id=published), tmp_path, space, archive, False)
    assert (tree / "a.c").read_text() == "a\n"


def test_a_failed_command_shows_its_first_error_and_not_the_noise(space):
    with pytest.raises(Failure) as failure:
        space.run("It", "sh", "-c", "seq 50; echo 'a.c:1: error: oops'; seq 50; echo 'make: *** [a] Error 1'; false")
    assert str(failure.value) == "It failed:\na.c:1: error: oops"


def test_a_symbol_that_kconfig_dropped_is_named():
    final = kernel.symbols("CONFIG_A=y\n# CONFIG_B is not set\nCONFIG_C=m\n")
    assert kernel.unmet({"A": "y", "B": "y", "C": "y", "D": "m", "E": "n"}, final) == [
        "CONFIG_B is n, not y",
        "CONFIG_C is m, not y",
        "CONFIG_D is absent, not m",
    ]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["A", "A_B", "64BIT"]), st.sampled_from(["y", "n", "0x1", '"a=b c"']))))
def test_the_last_word_on_a_symbol_counts(pairs):
    lines = (f"# CONFIG_{name} is not set" if value == "n" else f"CONFIG_{name}={value}" for name, value in pairs)
    assert kernel.symbols("\r\n".join(lines)) == dict(pairs)


def test_a_kernel_built_here_is_never_the_next_ones_base(tmp_path):
    for name in ("6.9.1-amd64", "6.12.1-amd64", "7.3.0-cvmlab-0a"):
        (tmp_path / f"config-{name}").write_text(name)
    assert kernel.distribution_config(tmp_path) == "6.12.1-amd64"


def test_every_usual_name_leads_to_the_named_compiler_or_the_build_stops(space, tmp_path, monkeypatch):
    for tool in compilers._TOOLS:
        (tmp_path / f"{tool}-99").write_text(f"#!/bin/sh\necho {tool}-99\n")
        (tmp_path / f"{tool}-99").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    said = compilers.using("gcc-99", space).run("It", "sh", "-c", "gcc; cc; x86_64-linux-gnu-gcc; c++; gcc-ar")
    assert said.split() == ["gcc-99", "gcc-99", "gcc-99", "g++-99", "gcc-ar-99"]
    (tmp_path / "g++-99").unlink()
    with pytest.raises(Failure, match=r"has no g\+\+-99"):
        compilers.using("gcc-99", space)


@pytest.mark.parametrize(
    ("built", "there", "due"),
    [
        (["image", "headers"], [], ["linux-headers.deb", "linux-image.deb", "gcc-13"]),
        (["image", "headers"], ["linux-image-7", "gcc-13"], ["linux-headers.deb"]),
        (["image", "headers"], ["linux-image-7", "linux-headers-7"], []),
        (["image"], [], ["linux-image.deb"]),
    ],
)
def test_a_host_kernel_brings_its_headers_and_their_compiler(tmp_path, monkeypatch, built, there, due):
    apt = Mock(installed=lambda: there, available=list)
    for name, double in {"apt": apt, "host_boot": Mock(), "in_container": bool}.items():
        monkeypatch.setattr(installing, name, double)
    for name in built:
        (tmp_path / f"linux-{name}.deb").touch()
    installing._install_kernel(Mock(), Manifest(version="7", dir=str(tmp_path), inputs={"compiler": "gcc-13"}))
    asked = [name.removeprefix(f"{tmp_path}/") for call in apt.install.call_args_list for name in call.args[1]]
    assert asked == due


PACKING = """
olddefconfig:
bindeb-pkg:
\tmkdir -p $(O)/include/config; echo 7$(LOCALVERSION) >$(O)/include/config/kernel.release
\techo $(CC) $(HOSTCC) >../linux-image-7$(LOCALVERSION)_1_amd64.deb
\tcase "$$DEB_BUILD_PROFILES" in *nokernelheaders*) ;; *) dpkg -b deb ../linux-headers-7$(LOCALVERSION)_1_a.deb; esac
"""
HEADERS = {
    "DEBIAN/control": "Package: headers\nVersion: 1\nArchitecture: all\n",
    "usr/src/7/Makefile": "HOSTCC\t= gcc\nCC\t\t= $(CROSS_COMPILE)gcc\nall:\n\t@echo $(CC) $(HOSTCC)\n",
}


@pytest.mark.parametrize(("headers", "modules", "kept"), [(True, "y", True), (False, "y", False), (True, "n", False)])
def test_headers_are_kept_of_a_host_kernel_that_takes_modules(space, headers, modules, kept):
    for folder in (space.tree, space.objects, space.product):
        folder.mkdir()
    (space.tree / "Makefile").write_text(PACKING)
    for name, text in HEADERS.items():
        (space.tree / "deb" / name).parent.mkdir(0o755, parents=True)
        (space.tree / "deb" / name).write_text(text)
    given = {"source": Source(), "patches": [], "packages": [], "base": f"CONFIG_MODULES={modules}\n", "config": {}}
    kernel.build(HostKernel(**given, compiler="gcc-13", headers=headers), space)
    assert (space.product / "linux-headers.deb").exists() == kept
    assert (space.product / "linux-image.deb").read_text() == "gcc-13 gcc-13\n"
    if kept:
        space.run("Unpacking", "dpkg-deb", "-x", space.product / "linux-headers.deb", "got")
        assert space.run("make", "make", "-sC", "got/usr/src/7") == "gcc-13 gcc-13\n"
