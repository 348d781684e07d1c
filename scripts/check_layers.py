"""Checks that each library includes only what CMakeLists.txt allows it, and that the names of
its private functions are unique. Usage: check_layers.py [ROOT]"""

import re
import sys
from pathlib import Path

# Third-party headers, and the only libraries that may include them.
HEADER_OWNERS = {
    "sqlite3.h": {"store"},
    "csv.h": {"mail/table"},
    "boost/program_options/": {"apps/options"},
    "boost/asio": {"server/protocols", "sync/imap"},
    "openssl/": {"sync/imap"},
    "libpq-fe.h": {"server/cluster"},
}
# A definition at namespace scope. Its parameter list is followed by a body, unlike that of a
# variable's initializer.
FUNCTION_DEFINITION = re.compile(r"(?m)^(?!CREATE)([\w\[][^\n(=]*)[ \n](\w+)\([^;]*?\)[^;()=]*\{")
ANONYMOUS_NAMESPACE = re.compile(r"(?s)namespace \{.*?\}  // namespace\n")


def read_allowed_libraries(root: Path) -> dict[str, set[str]]:
    """Maps each library's directory to those that it may include, directly or transitively."""
    allowed: dict[str, set[str]] = {}
    text = (root / "CMakeLists.txt").read_text()
    for library, uses in re.findall(r"(?m)^chaff_add_library\((\S+) USES([^)]*)\)", text):
        allowed[library] = {library}.union(*(allowed.get(name, ()) for name in uses.split()))
    return allowed


def find_forbidden_includes(root: Path, allowed: dict[str, set[str]]) -> list[str]:
    errors = []
    for library, dependencies in allowed.items():
        prefixes = tuple(f"{dependency}/" for dependency in dependencies)
        for path in sorted((root / library).rglob("*.[ch]pp")):
            text = path.read_text()
            headers = re.findall(r'#include "([^"]*/[^"]*)"', text)
            forbidden = [header for header in headers if not header.startswith(prefixes)]
            for header, owners in HEADER_OWNERS.items():
                if f"#include <{header}" in text and library not in owners:
                    forbidden.append(header)
            errors += [f"{path}: {library} may not include {header}" for header in forbidden]
    return errors


def find_functions(text: str) -> set[str]:
    return {name for _, name in FUNCTION_DEFINITION.findall(text)}


def find_private_functions(text: str) -> set[str]:
    definitions = FUNCTION_DEFINITION.findall(text)
    static = {name for specifiers, name in definitions if "static" in specifiers.split()}
    return static | find_functions("".join(ANONYMOUS_NAMESPACE.findall(text)))


def find_name_clashes(directory: Path) -> list[str]:
    """In a unity build, two functions of one name would silently become overloads."""
    texts = {path: path.read_text() for path in sorted(directory.rglob("*.cpp"))}
    functions = {path: find_functions(text) for path, text in texts.items()}
    return [
        f"{path}: private function {name} is also defined in {other_path.name}"
        for path, text in texts.items()
        for name in sorted(find_private_functions(text))
        for other_path in texts
        if other_path != path and name in functions[other_path]
    ]


def find_errors(root: Path) -> list[str]:
    allowed = read_allowed_libraries(root)
    if not allowed:
        return [f"{root / 'CMakeLists.txt'}: no chaff_add_library call found"]
    clashes = [error for library in allowed for error in find_name_clashes(root / library)]
    return find_forbidden_includes(root, allowed) + clashes


if __name__ == "__main__":
    root = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parent.parent
    sys.exit("\n".join(find_errors(root)) or 0)
