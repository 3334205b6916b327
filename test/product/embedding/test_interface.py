"""What docs/compatibility.md promises, as the build has it, against interface.txt.

A new line there is a new promise. A line never goes, and changes only by growing: an enum at its
end, a Python function by an optional parameter, the size of a struct that may gain fields.
"""

import inspect
import json
import re
import subprocess
from pathlib import Path

import tdkit
from harness.paths import BUILD, ROOT

LISTED = Path(__file__).with_name("interface.txt")
HEADERS = sorted((ROOT / "include/tdkit").glob("*.h"))
STAGES = {"td", "llvm", "asm", "hsaco", "pto"}


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    return result.stdout + result.stderr


def clang(*flags, more=""):
    """What the build's Clang says of all the headers."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    llvm = Path(re.search(r"(?m)^LLVM_DIR:\w+=(.*)", cache)[1]).resolve().parents[2]
    source = "".join(f'#include "{header}"\n' for header in HEADERS) + more
    command = [llvm / "bin/clang", "-xc", "-", "-fsyntax-only", *flags]
    return output_of(*command, f"-I{ROOT}/include", f"-I{llvm}/include", input=source)


def structs():
    """Each struct's name, size, and fields with their offsets."""
    dump = clang("-Xclang", "-fdump-record-layouts-complete")
    for name, body, size in re.findall(r"(?s)\| struct (td_\w+)\n(.*?)\[sizeof=(\d+)", dump):
        body = re.sub(r" ?\S*\((unnamed|anonymous).*\)", "", body)
        yield name, int(size), re.findall(r"(\d+) \|   (\S.*)", body)


def c_interface():
    for name, size, fields in structs():
        yield from (f"{name} at {offset}: {field}" for offset, field in fields)
        yield f"{name} has {size} bytes"
    for node in json.loads(clang("-Xclang", "-ast-dump=json"))["inner"]:
        if not node.get("name", "").startswith("td_"):
            continue
        if node["kind"] == "EnumDecl":
            yield f"{node['name']}: {' '.join(constant['name'] for constant in node['inner'])}"
        elif "(" in node.get("type", {}).get("qualType", ""):
            yield f"{node['name']}: {node['type']['qualType']}"
    yield from sorted(re.findall(r"#define (td_\w+\(.*?\)|TD_MAX_RANK .*)", clang("-E", "-dM")))


def command_lines():
    for tool in "td-compile", "td-run", "td-tune":
        flags = re.findall(r"(?m)^  (-\S+)", output_of(tool, "--help"))
        yield from (f"{tool} {flag}" for flag in flags)
    for line in (
        output_of("td-compile", "--help").split("stages:\n")[1].split("\n\n")[0].split("\n")
    ):
        target, *stages = line.split()
        yield from (f"{target} --emit {stage}" for stage in stages if stage in STAGES)
        command = ["td-compile", "-", "--target", target, "--explain", "--set", "?=1"]
        keys = re.findall(r"(?m)^  ([\w-]+):", output_of(*command, input=""))
        yield from (f"{target} --set {key}" for key in sorted(keys))


def signature_of(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])


def python_interface():
    for name in (name for name in dir(tdkit) if not name.startswith("_")):
        value = getattr(tdkit, name)
        yield f"tdkit.{name}{signature_of(value)}"
        members = vars(value) if inspect.isclass(value) else {}
        for member in sorted(member for member in members if not member.startswith("_")):
            call = signature_of(members[member]) if callable(members[member]) else ""
            yield f"tdkit.{name}.{member}{call}"


def test_the_interface_is_the_listed_one():
    found = {*c_interface(), *command_lines(), *python_interface()}
    listed = set(LISTED.read_text().splitlines())
    assert sorted(listed - found) == [], "these promises are broken"
    assert sorted(found - listed) == [], f"if these are meant to last, add them to {LISTED.name}"


def test_sized_structs_end_without_padding():
    """A later field would land there, where an older caller leaves anything."""
    sized = [struct for struct in structs() if struct[2][0] == ("0", "size_t size")]
    assert len(sized) >= 8
    tested = (ROOT / "test/unit/sized_test.c").read_text()
    probes = ""
    for name, size, (*_, (offset, field)) in sized:
        assert f"CHECK_SIZES({name}," in tested
        width = f"sizeof((({name} *)0)->{field.split()[-1]})"
        probes += f'_Static_assert({offset} + {width} == {size}, "{name} ends in padding");\n'
    assert clang(more=probes) == ""
