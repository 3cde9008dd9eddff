"""Checks that every line of the released API listings still holds.

    api.py FOLDER          compare with the listings in tests/release/recorded
    api.py FOLDER record   rewrite those listings, when a release is made

FOLDER has rustdoc's JSON, with hidden items; `.ci/run api` makes it. Each line of a listing is one
fact that a program may rely on: a path, a signature, an impl or an auto trait. New lines are
additions, and are allowed. Items go by their public paths, so moving one between private modules
changes nothing. A type or trait that has no public path is written `_::Name`.
"""

import difflib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = Any

RECORDED = Path(__file__).parent.parent / "tests/release/recorded"
FORMAT_VERSION = 57
STABLE_AUTO_TRAITS = {"Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe"}
# Derives implement these, but a program cannot name them on a stable compiler.
UNSTABLE_TRAITS = {"StructuralPartialEq", "TrivialClone"}


def tagged(value: Json) -> tuple[str, Json]:
    """The variant and the content of one of rustdoc's enums."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def is_hidden(item: Json) -> bool:
    return {"other": "#[doc(hidden)]"} in item["attrs"]


def angled(parts: list[str]) -> str:
    return f"<{', '.join(parts)}>" if parts else ""


def where(predicates: list[str]) -> str:
    return f" where {', '.join(sorted(set(predicates)))}" if predicates else ""


class Crate:
    """One crate's JSON. `library` is given for the crate that holds our macros' output."""

    def __init__(self, file: Path, released: list[str], library: "Crate | None" = None) -> None:
        document = json.loads(file.read_text())
        if document["format_version"] != FORMAT_VERSION:
            print(
                f"api.py: written for rustdoc's format {FORMAT_VERSION} (Rust 1.95), "
                f"and this is {document['format_version']}; suspect that first if it fails",
                file=sys.stderr,
            )
        self.library = library
        self.items = {int(key): item for key, item in document["index"].items()}
        self.defined_at = {int(key): entry["path"] for key, entry in document["paths"].items()}
        self.name = self.items[document["root"]]["name"]
        self.exports = list(self.walk(document["root"], ""))
        # An item with several paths goes by a released one, so a new re-export changes no line.
        old = {line.split()[1] for line in released if line.startswith("use ")}
        ranked = sorted(self.exports, key=lambda e: (e[0] not in old, e[0].count("::"), e[0]))
        self.public = {target: path for path, target in reversed(ranked)}
        self.by_definition = {tuple(path): key for key, path in self.defined_at.items()}

    def walk(self, module: int, prefix: str) -> Iterator[tuple[str, int]]:
        """Every public path under a module, with the item that it leads to."""
        for target in self.items[module]["inner"]["module"]["items"]:
            item = self.items[target]
            name, use = item["name"], item["inner"].get("use")
            if is_hidden(item) or item["visibility"] != "public":
                continue
            if use and use["is_glob"]:
                yield from self.walk(use["id"], prefix)
                continue
            if use:
                name, target = use["name"], use["id"]
            elif item["inner"].get("module", {}).get("is_stripped"):
                continue
            yield prefix + name, target
            if target in self.items and "module" in self.items[target]["inner"]:
                yield from self.walk(target, f"{prefix}{name}::")

    def in_library(self, target: int) -> "tuple[Crate, int]":
        """The crate that knows the public path and the members of an item, and its id there."""
        path = tuple(self.defined_at.get(target, ()))
        if self.library and path[:1] == (self.library.name,):
            return self.library, self.library.by_definition[path]
        return self, target

    def path(self, path: Json) -> str:
        owner, target = self.in_library(path["id"])
        crate, *modules, name = owner.defined_at.get(target, [owner.name, path["path"]])
        if target in owner.public:
            name = ("" if owner is self else f"{crate}::") + owner.public[target]
        elif crate == owner.name:
            name = "_::" + name.split("::")[-1]
        elif crate not in ("core", "alloc", "std"):
            name = f"{crate}::{name}"
        elif name in ("Error", "Result", "Write") and modules[0] != "result":
            name = f"{modules[0]}::{name}"
        return f"{name}{self.arguments(path['args'])}"

    def arguments(self, arguments: Json) -> str:
        if not arguments:
            return ""
        kind, inner = tagged(arguments)
        if kind == "parenthesized":
            return f"({', '.join(map(self.type, inner['inputs']))}){self.output(inner)}"
        parts = [self.term(argument) for argument in inner["args"]]
        for constraint in inner["constraints"]:
            kind, binding = tagged(constraint["binding"])
            text = f" = {self.term(binding)}" if kind == "equality" else f": {self.sum(binding)}"
            parts.append(constraint["name"] + self.arguments(constraint["args"]) + text)
        return angled(parts)

    def term(self, term: Json) -> str:
        kind, inner = tagged(term)
        if kind == "type":
            return self.type(inner)
        return str(inner if kind == "lifetime" else inner["expr"])

    def output(self, signature: Json) -> str:
        return f" -> {self.type(signature['output'])}" if signature["output"] else ""

    def type(self, type_: Json) -> str:
        match tagged(type_):
            case ("resolved_path", path):
                return self.path(path)
            case ("generic" | "primitive", name):
                return str(name)
            case ("tuple", members):
                return f"({', '.join(map(self.type, members))}{',' * (len(members) == 1)})"
            case ("slice", member):
                return f"[{self.type(member)}]"
            case ("array", array):
                return f"[{self.type(array['type'])}; {array['len']}]"
            case ("borrowed_ref", reference):
                lifetime = f"{reference['lifetime']} " if reference["lifetime"] else ""
                return (
                    f"&{lifetime}{'mut ' * reference['is_mutable']}{self.type(reference['type'])}"
                )
            case ("impl_trait", bounds):
                return f"impl {self.sum(bounds)}"
            case ("dyn_trait", dyn):
                traits = sorted(self.path(entry["trait"]) for entry in dyn["traits"])
                return f"dyn {' + '.join(filter(None, [*traits, dyn['lifetime']]))}"
            case ("function_pointer", {"sig": signature}):
                inputs = ", ".join(self.type(type_) for _, type_ in signature["inputs"])
                return f"fn({inputs}){self.output(signature)}"
            case ("qualified_path", path):
                owner = self.type(path["self_type"])
                return f"{owner}::{path['name']}{self.arguments(path['args'])}"
        raise ValueError(f"add this kind of type to api.py: {type_}")

    def bound(self, bound: Json) -> str:
        kind, inner = tagged(bound)
        if kind == "trait_bound":
            return ("?" if inner["modifier"] == "maybe" else "") + self.path(inner["trait"])
        if kind == "use":
            return "use" + angled([tagged(captured)[1] for captured in inner])
        return str(inner)

    def sum(self, bounds: Json) -> str:
        return " + ".join(sorted(map(self.bound, bounds)))

    def generics(self, generics: Json) -> tuple[str, list[str]]:
        """The parameters, and each bound as a predicate, wherever the source wrote it."""
        parameters, predicates = [], []
        for parameter in generics["params"]:
            name, (kind, inner) = parameter["name"], tagged(parameter["kind"])
            if inner.get("is_synthetic"):
                continue
            predicates += [f"{name}: {self.bound(bound)}" for bound in inner.get("bounds", [])]
            predicates += [f"{name}: {lifetime}" for lifetime in inner.get("outlives", [])]
            if kind == "const":
                name = f"const {name}: {self.type(inner['type'])}"
            elif inner.get("default"):
                name += f" = {self.type(inner['default'])}"
            parameters.append(name)
        for kind, inner in map(tagged, generics["where_predicates"]):
            if kind == "bound_predicate":
                predicates += [
                    f"{self.type(inner['type'])}: {self.bound(b)}" for b in inner["bounds"]
                ]
            else:
                predicates += [f"{inner['lifetime']}: {other}" for other in inner["outlives"]]
        return angled(parameters), predicates

    def member(self, path: str, item: Json, inherited: list[str]) -> Iterator[str]:
        """A function, a constant or a type alias. `inherited` has the bounds of its impl."""
        kind, inner = tagged(item["inner"])
        if kind in ("constant", "assoc_const", "static"):
            yield f"const {path}: {self.type(inner['type'])}{where(inherited)}"
            return
        parameters, predicates = self.generics(inner["generics"])
        bounds = where(inherited + predicates)
        if kind != "function":
            limit = f": {self.sum(inner['bounds'])}" if inner.get("bounds") else ""
            value = f" = {self.type(inner['type'])}" if inner["type"] else ""
            yield f"type {path}{parameters}{limit}{value}{bounds}"
            return
        # Names show the order of a generated `new`, whose parameters often have the same type.
        has_names = self.library is not None and item["name"] == "new"
        inputs = [
            f"{name}: " * (has_names or name == "self") + self.type(type_)
            for name, type_ in inner["sig"]["inputs"]
        ]
        header = "".join(
            f"{word} " for word in ("async", "unsafe") if inner["header"][f"is_{word}"]
        )
        yield f"{header}fn {path}{parameters}({', '.join(inputs)}){self.output(inner['sig'])}{bounds}"
        # A line of its own, because making a function `const` is an addition.
        if inner["header"]["is_const"]:
            yield f"const fn {path}"

    def visible(self, ids: list[int | None]) -> list[Json]:
        return [
            self.items[key] for key in ids if key is not None and not is_hidden(self.items[key])
        ]

    def fields(self, keyword: str, path: str, item: Json) -> Iterator[str]:
        """The fields of a struct or a variant, and their full list if a pattern may rely on it."""
        kind, inner = tagged(item["inner"][keyword]["kind"])
        ids = inner["fields"] if isinstance(inner, dict) else inner or []
        fields = self.visible(ids)
        for field in fields:
            yield f"field {path}::{field['name']}: {self.type(field['inner']['struct_field'])}"
        has_private = len(fields) < len(ids) or (
            isinstance(inner, dict) and inner["has_stripped_fields"]
        )
        if not has_private and "non_exhaustive" not in item["attrs"]:
            names = ", ".join(sorted(field["name"] for field in fields))
            shape = "" if inner is None else f"({names})" if kind == "tuple" else f" {{{names}}}"
            yield f"exhaustive {keyword} {path}{shape}"

    def is_sealed(self, target: int) -> bool:
        """Whether a trait has a hidden requirement, so that no other crate implements it."""
        if target not in self.items or self.items[target]["crate_id"] != 0:
            return False
        trait = self.items[target]["inner"]["trait"]
        parents = [b["trait_bound"]["trait"]["id"] for b in trait["bounds"] if "trait_bound" in b]
        return (
            target not in self.public
            or any(map(is_hidden, self.required(trait)))
            or any(map(self.is_sealed, parents))
        )

    def required(self, trait: Json) -> Iterator[Json]:
        default = {"function": "has_body", "assoc_const": "value", "assoc_type": "type"}
        for item in (self.items[key] for key in trait["items"]):
            kind, inner = tagged(item["inner"])
            if not inner[default[kind]]:
                yield item

    def declaration(self, path: str, target: int) -> Iterator[str]:
        item = self.items[target]
        kind, inner = tagged(item["inner"])
        if kind in ("module", "macro"):
            return
        if kind not in ("struct", "enum", "trait"):
            yield from self.member(path, item, [])
            return
        parameters, predicates = self.generics(inner["generics"])
        predicates += [f"Self: {self.bound(bound)}" for bound in inner.get("bounds", [])]
        yield f"{kind} {path}{parameters}{where(predicates)}"
        if kind == "struct":
            yield from self.fields("struct", path, item)
        elif kind == "enum":
            variants = self.visible(inner["variants"])
            for variant in variants:
                yield f"variant {path}::{variant['name']}"
                yield from self.fields("variant", f"{path}::{variant['name']}", variant)
            if "non_exhaustive" not in item["attrs"]:
                yield f"exhaustive enum {path} {{{', '.join(v['name'] for v in variants)}}}"
        else:
            for member in self.visible(inner["items"]):
                yield from self.member(f"{path}::{member['name']}", member, [])
            if inner["is_dyn_compatible"]:
                yield f"dyn {path}"
            if not self.is_sealed(target):
                names = sorted(member["name"] for member in self.required(inner))
                yield f"trait {path} requires {{{', '.join(names)}}}"

    def impl(self, impl: Json) -> Iterator[str]:
        # A blanket impl is listed once, as it is written, and not again for each type.
        if impl["blanket_impl"] or impl["is_negative"]:
            return
        owner, members = self.type(impl["for"]), self.visible(impl["items"])
        parameters, predicates = self.generics(impl["generics"])
        if impl["trait"] is None:
            for member in members if not owner.startswith("_::") else []:
                yield from self.member(f"{owner}::{member['name']}", member, predicates)
            return
        trait = self.path(impl["trait"])
        if self.library and trait == "_::GeneratedTool":
            # The library's blanket impl turns this one into a `TypedTool` with the same `Output`.
            yield f"impl mcp_typestate::TypedTool for {owner}"
            yield from self.member(f"<{owner} as mcp_typestate::TypedTool>::Output", members[0], [])
            return
        is_unstable = trait in UNSTABLE_TRAITS or (
            impl["is_synthetic"] and trait not in STABLE_AUTO_TRAITS
        )
        if is_unstable or "_::" in trait + owner:
            return
        yield f"impl{parameters} {trait} for {owner}{where(predicates)}"
        crate, target = self.in_library(impl["trait"]["id"])
        declared = crate.items[target]["inner"]["trait"]["items"] if target in crate.public else []
        hidden = {crate.items[key]["name"] for key in declared if is_hidden(crate.items[key])}
        for member in members:
            if "assoc_type" in member["inner"] and member["name"] not in hidden:
                yield from self.member(f"<{owner} as {trait}>::{member['name']}", member, [])

    def listing(self) -> list[str]:
        lines = set()
        for path, target in self.exports:
            is_local = target in self.items and self.items[target]["crate_id"] == 0
            # A macro has a namespace of its own, and may share its path with a trait.
            is_macro = not is_local and self.defined_at[target][0].endswith("_macros")
            lines.add(f"{'macro' if is_macro else 'use'} {path}")
            if is_local and path == self.public[target]:
                lines.update(self.declaration(path, target))
            elif is_local:
                lines.add(f"use {path} = {self.public[target]}")
        for item in self.items.values():
            if "impl" in item["inner"] and item["crate_id"] == 0 and not is_hidden(item):
                lines.update(self.impl(item["inner"]["impl"]))
        return sorted(lines)


def main(folder: str, action: str = "check") -> int:
    library, broken = None, 0
    for name, listing in (("mcp_typestate", "api.txt"), ("release", "generated.txt")):
        file = RECORDED / listing
        released = [] if action == "record" else file.read_text().splitlines()
        crate = Crate(Path(folder, f"{name}.json"), released, library)
        library, current = crate, crate.listing()
        if action == "record":
            file.write_text("".join(f"{line}\n" for line in current))
            continue
        lost, added = sorted(set(released) - set(current)), set(current) - set(released)
        for line in lost:
            print(f"- {line}")
            for similar in difflib.get_close_matches(line, added, n=1, cutoff=0.8):
                print(f"+ {similar}")
        print(
            f"{listing}: {len(lost)} of {len(released)} lines no longer hold, {len(added)} are new"
        )
        broken += len(lost)
    if broken:
        print(
            "A released program may rely on the lines marked `-`. Restore them. If a change can break "
            f"no program, such as a looser bound, edit its line in {RECORDED} and say why in the commit."
        )
    return 1 if broken else 0


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["record"]):
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
