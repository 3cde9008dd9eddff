#!/usr/bin/env python3
"""Measures what the library costs to compile. Name parts to run only those.

Times are CPU seconds, user and system, of Cargo and all that it starts.
The part `calls` needs valgrind.
"""

import argparse
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORK = ROOT / "target" / "compile-time"

TOKIO = 'tokio = { version = "1", features = ["macros", "process", "rt"] }'
SERDE = 'serde = { version = "1", features = ["derive"] }\nserde_json = "1"'


def ours(*features: str) -> str:
    path, names = json.dumps(str(ROOT), ensure_ascii=False), json.dumps(features)
    return f"mcp-typestate = {{ path = {path}, default-features = false, features = {names} }}"


def rmcp(*features: str) -> str:
    names = json.dumps(["client", "transport-child-process", *features])
    return f'rmcp = {{ version = "=3.16.0", default-features = false, features = {names} }}'


class Crate:
    """A generated binary crate, with the versions of the benchmark's lock file."""

    def __init__(self, name: str, dependencies: Iterable[str], source: str) -> None:
        self.name, self.folder = name, WORK / name
        self.main = self.folder / "src" / "main.rs"
        self.main.parent.mkdir(parents=True, exist_ok=True)
        self.main.write_text(source)
        manifest = [
            f'[workspace]\n[package]\nname = "{name}"\nedition = "2024"',
            "[profile.release]\nstrip = true",
            "[dependencies]",
            *dependencies,
        ]
        (self.folder / "Cargo.toml").write_text("\n".join(manifest))
        shutil.copy(ROOT / "benches" / "compare" / "Cargo.lock", self.folder)
        self.cargo("fetch")

    def cargo(self, *arguments: str, target: Path = WORK / "target") -> str:
        settings = {"CARGO_TARGET_DIR": str(target), "CARGO_INCREMENTAL": "0", "RUSTC_WRAPPER": ""}
        return subprocess.run(
            ["cargo", "--quiet", *arguments],
            cwd=self.folder,
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout

    def cold_build_seconds(self) -> float:
        with tempfile.TemporaryDirectory(dir=WORK) as target:
            return cpu_seconds(lambda: self.cargo("build", target=Path(target)))

    def check_seconds(self) -> float:
        """The median of three checks of this crate alone, none of them incremental."""
        self.cargo("check")
        times = []
        for _ in range(3):
            self.main.touch()
            times.append(cpu_seconds(lambda: self.cargo("check")))
        return statistics.median(times)

    def dependency_count(self) -> int:
        tree = self.cargo("tree", "--edges=normal,build", "--prefix=none")
        return len({tuple(line.split()[:2]) for line in tree.splitlines()}) - 1

    def release(self) -> Path:
        self.cargo("build", "--release")
        return WORK / "target" / "release" / self.name


def cpu_seconds(work: Callable[[], object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def template(name: str, *lines: str) -> str:
    return "\n".join([(HERE / name).read_text(), *lines])


def declare_markers(count: int) -> str:
    return "\n".join(
        f'#[derive(Capability)] #[capability(experimental = "m{index}")] struct M{index};'
        for index in range(count)
    )


def declare_set(name: str, members: Iterable[str]) -> str:
    return f"#[derive(CapabilitySet)] struct {name}({', '.join(members)});"


def declare_functions(client: str, calls: Iterable[str]) -> str:
    """One small function for each call, as a real program has."""
    return "\n".join(
        f"async fn call{index}(client: &{client}) -> Result<(), Error> "
        f"{{ client.{call}.await?; Ok(()) }}"
        for index, call in enumerate(calls)
    )


def minimal_clients() -> list[Crate]:
    return [
        Crate("ours-client", [ours("client"), TOKIO], template("ours.rs")),
        Crate("rmcp-client", [rmcp(), TOKIO], template("rmcp.rs")),
    ]


def cold() -> None:
    # Each of these has a client, a server, their stdio transports, and the macros.
    defaults = [
        Crate("ours-default", [ours("default"), TOKIO], template("ours.rs")),
        Crate("rmcp-default", [rmcp("default", "transport-io"), TOKIO], template("rmcp.rs")),
    ]
    for crate in [*minimal_clients(), *defaults]:
        seconds, count = crate.cold_build_seconds(), crate.dependency_count()
        print(f"{crate.name}: cold debug build {seconds:.1f} s, {count} crates")


def size() -> None:
    for crate in minimal_clients():
        print(
            f"{crate.name}: stripped release binary {crate.release().stat().st_size / 1e6:.2f} MB"
        )


def markers() -> None:
    # The set of one shows what so many calls cost by themselves.
    for count, repeats in ((200, 1), (500, 1), (1, 200)):
        names = [f"M{index}" for index in range(count)]
        requests = [f"request(Query::<{name}> {{ marker: PhantomData }})" for name in names]
        source = template(
            "markers.rs",
            declare_markers(count),
            declare_set("All", names),
            declare_functions("Client<All>", requests * repeats),
        )
        crate = Crate(f"markers-{count}", [ours("client", "contract"), TOKIO, SERDE], source)
        seconds = crate.check_seconds()
        print(f"a set of {count}, {count * repeats} calls: cargo check {seconds:.2f} s")


def lock_of(names: Iterable[str]) -> str:
    properties = {
        "query": {"type": "string", "description": "The words to look for."},
        "limit": {"type": "integer"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "matchCase": {"type": "boolean"},
    }
    schema = {"type": "object", "properties": properties, "required": ["query"]}
    lock = {
        "lockVersion": 1,
        "server": "search",
        "revision": "2025-11-25",
        "capabilities": ["tools"],
        "tools": {name: {"name": name, "inputSchema": schema} for name in names},
    }
    return json.dumps(lock)


def contract_crate(lock: str) -> str:
    """Writes a library that has only the contract, and returns the dependency on it."""
    folder = WORK / "contract-library"
    (folder / "src").mkdir(parents=True, exist_ok=True)
    (folder / "api.mcp.lock").write_text(lock)
    (folder / "src" / "lib.rs").write_text(
        'mcp_typestate::contract!(pub mod api = "api.mcp.lock");'
    )
    manifest = ['[package]\nname = "library"\nedition = "2024"', "[dependencies]", ours("contract")]
    (folder / "Cargo.toml").write_text("\n".join(manifest))
    return 'library = { path = "../contract-library" }'


def contract() -> None:
    names = [f"search{index}" for index in range(200)]
    lock, few = lock_of(names), names[:10]
    macro = 'mcp_typestate::contract!(pub mod api = "api.mcp.lock"{});'
    in_own_crate = ("use library::api;", [contract_crate(lock)])
    programs: list[tuple[str, str, list[str], list[str]]] = [
        ("in the program", macro.format(""), [], few),
        ("in the program", macro.format(""), [], names),
        ("with `only`", macro.format(f", only = [{', '.join(few)}]"), [], few),
        ("in its own crate", *in_own_crate, few),
        ("in its own crate", *in_own_crate, names),
    ]
    for where, declaration, dependencies, called in programs:
        typed_calls = [f'call(api::{name.capitalize()}::new("x"))' for name in called]
        functions = declare_functions("Client<api::Contract, api::Revision>", typed_calls)
        source = template("contract.rs", declaration, functions)
        crate = Crate("contract", [ours("client", "contract"), TOKIO, *dependencies], source)
        (crate.folder / "api.mcp.lock").write_text(lock)
        seconds = crate.check_seconds()
        print(f"a contract of {len(names)} tools {where}, {len(called)} calls: {seconds:.2f} s")


def caller(name: str, marker_count: int, sets: list[list[str]]) -> Path:
    """Builds calls.rs with `sets`, to each of which `Tools` is added."""
    advertised = json.dumps({f"m{index}": {} for index in range(marker_count)})
    source = template(
        "calls.rs",
        declare_markers(marker_count),
        f'const EXTENSIONS: &str = r#"{advertised}"#;',
        *(declare_set(f"S{index}", ["Tools", *members]) for index, members in enumerate(sets)),
        "async fn call_through(set: usize, count: usize) -> Result<(), Error> { match set {",
        *(f"{index} => call::<S{index}>(count).await," for index in range(len(sets))),
        '_ => panic!("there is no such set") } }',
    )
    return Crate(name, [ours("client"), TOKIO, 'serde_json = "1"'], source).release()


def instructions(*command: object) -> int:
    valgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={WORK / 'callgrind.out'}"]
    subprocess.run([*valgrind, "--quiet", *map(str, command)], check=True)
    totals = re.findall(r"^totals: (\d+)", (WORK / "callgrind.out").read_text(), re.MULTILINE)
    return int(totals[0])


def calls() -> None:
    binary = caller("calls", 199, [[], [f"M{index}" for index in range(199)]])
    for index, members in enumerate((1, 200)):
        # The difference of two runs leaves out the cost of connecting.
        each = (instructions(binary, index, 6000) - instructions(binary, index, 1000)) / 5000
        print(
            f"a call through a set of {members}, with the scripted server: {each:.0f} instructions"
        )


def sets() -> None:
    def binary_bytes(count: int) -> int:
        members = [[f"M{index}"] for index in range(count)]
        return caller(f"sets-{count}", count, members).stat().st_size

    one, many = binary_bytes(1), binary_bytes(21)
    print(f"a binary with one set: {one} bytes; each further set adds {(many - one) // 20}")


def main() -> None:
    parts = {part.__name__: part for part in (cold, size, markers, contract, calls, sets)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    chosen = parser.parse_args().parts or list(parts)
    if unknown := [name for name in chosen if name not in parts]:
        parser.error(f"no part is called {unknown[0]!r}; the parts are {', '.join(parts)}")
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    main()
