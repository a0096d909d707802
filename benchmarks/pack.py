#!/usr/bin/env python3
"""Packs Yonder, a Java runtime and the benchmarks into one archive, for a machine with no Java.

Unpack it with `tar xf` or, where there is no xz program, `python3 -m tarfile -e ARCHIVE FOLDER`.
"""

import argparse
import hashlib
import io
import lzma
import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "yonder" / "bundle"
LIMIT_MIB = 60
JAVA_MODULES = "java.se,jdk.jcmd,jdk.jfr,jdk.management,jdk.net,jdk.unsupported,jdk.zipfs"
THOROUGH = [{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 3, "dict_size": 64 << 20}]
QUICK = [{"id": lzma.FILTER_LZMA2, "preset": 1}]

Filler = Callable[[tarfile.TarFile], None]


def tar_members(fill: Filler) -> bytes:
    """The members of a tar archive without its end marker, so that more may follow them."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        fill(archive)
        return buffer.getvalue()


def add(archive: tarfile.TarFile, path: Path, place: Path | str) -> None:
    def portable(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        return None if "__pycache__" in member.name else member

    archive.add(path, f"yonder/{place}", filter=portable)


def add_runtime(archive: tarfile.TarFile, jdk: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runtime = Path(scratch, "runtime")
        trims = ["--no-header-files", "--no-man-pages", "--strip-java-debug-attributes"]
        jlink = [str(jdk / "bin/jlink"), "--add-modules", JAVA_MODULES, *trims]
        subprocess.run([*jlink, "--output", str(runtime)], stdout=sys.stderr, check=True)
        add(archive, runtime, "build/runtime")


def add_inflated_jars(archive: tarfile.TarFile, jars: Iterable[Path]) -> None:
    """Jars that are not deflated pack to half the size, and load faster."""
    for jar in jars:
        with tempfile.TemporaryDirectory() as scratch:
            inflated = Path(scratch, jar.name)
            with zipfile.ZipFile(jar) as source, zipfile.ZipFile(inflated, "w") as target:
                for entry in source.infolist():
                    target.writestr(entry, source.read(entry), zipfile.ZIP_STORED)
            add(archive, inflated, jar.relative_to(ROOT))


def add_project(archive: tarfile.TarFile, jars: Iterable[Path]) -> None:
    folders = [ROOT / "benchmarks", BUILD / "bin", BUILD / "classpath", BUILD / "lib"]
    for path in [ROOT / "yonder", ROOT / "scripts/class-data", *folders, *jars]:
        add(archive, path, path.relative_to(ROOT))


def cached_part(name: str, inputs: Iterable[Path], fill: Filler) -> bytes:
    """A compressed part, made again only if its input files or this script have changed."""
    key = hashlib.sha256()
    for path in [Path(__file__), *inputs]:
        key.update(path.name.encode() + path.read_bytes())
    part = CACHE / f"{name}-{key.hexdigest()[:16]}.xz"
    if not part.exists():
        print(f"pack: compressing the {name} once, into {CACHE}", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = part.with_suffix(f".{os.getpid()}")
        draft.write_bytes(lzma.compress(tar_members(fill), filters=THOROUGH))
        draft.replace(part)
    return part.read_bytes()


def pack(jdk: Path) -> bytes:
    """Three xz streams in a row are one xz file, and their contents one tar archive."""
    class_paths = (BUILD / "classpath").iterdir()
    jars = {BUILD / line for listing in class_paths for line in listing.read_text().splitlines()}
    own = sorted(jar for jar in jars if jar.parent.name == "yonder")
    # The S3 client stays out: no benchmark uses it, and the bundle has a limit.
    others = sorted(jar for jar in jars if jar.parent.name == "third-party")
    with ThreadPoolExecutor() as pool:
        runtime = pool.submit(
            cached_part, "runtime", [jdk / "release"], lambda tar: add_runtime(tar, jdk)
        )
        libraries = pool.submit(
            cached_part, "libraries", others, lambda tar: add_inflated_jars(tar, others)
        )
        project = tar_members(lambda tar: add_project(tar, own)) + bytes(2 * tarfile.BLOCKSIZE)
        return runtime.result() + libraries.result() + lzma.compress(project, filters=QUICK)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--output",
        type=Path,
        default=BUILD / "yonder-bundle.tar.xz",
        help="default: build/yonder-bundle.tar.xz",
    )
    output: Path = parser.parse_args().output
    if not (ROOT / "pom.xml").exists():
        sys.exit("pack: this is a bundle already; pack from a checkout of the sources")
    try:
        jdk = subprocess.check_output([ROOT / "scripts/find-jdk"], text=True).rstrip("\n")
        subprocess.run([ROOT / "scripts/build"], env={**os.environ, "JAVA_HOME": jdk}, check=True)
        bundle = pack(Path(jdk))
        size_mib = len(bundle) / (1 << 20)
        if size_mib >= LIMIT_MIB:
            sys.exit(f"pack: the bundle has {size_mib:.1f} MiB, and must be under {LIMIT_MIB}")
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(bundle)
    except (subprocess.CalledProcessError, OSError) as failure:
        sys.exit(f"pack: {failure}")
    print(f"{output} ({size_mib:.1f} MiB)")


if __name__ == "__main__":
    main()
