"""scripts/check_layers.py finds each kind of error that it is meant to."""

import subprocess
import sys

import pytest

from support import REPOSITORY_ROOT, write_file

LIBRARIES = """\
chaff_add_library(base/common USES deps::icu)
chaff_add_library(base/io USES base/common)
chaff_add_library(store USES base/io)
"""
PUBLIC_FUNCTION = "int get_size(int value) { return value; }\n"


def run_check(root, files):
    for name, text in {"CMakeLists.txt": LIBRARIES, **files}.items():
        write_file(root / name, text)
    command = [sys.executable, REPOSITORY_ROOT / "scripts/check_layers.py", root]
    return subprocess.run(command, capture_output=True, text=True)


def test_transitive_includes_and_distinct_names_pass(tmp_path):
    files = {
        "store/a.cpp": '#include <sqlite3.h>\n#include "base/common/a.hpp"\n' + PUBLIC_FUNCTION,
        "base/io/a.cpp": "static " + PUBLIC_FUNCTION,
    }
    assert run_check(tmp_path, files).returncode == 0


@pytest.mark.parametrize("header", ['"base/io/file.hpp"', '"store/open.hpp"', "<sqlite3.h>"])
def test_a_forbidden_include_fails(tmp_path, header):
    result = run_check(tmp_path, {"base/common/a.hpp": f"#include {header}\n"})
    assert result.returncode == 1
    assert f"base/common may not include {header[1:-1]}" in result.stderr


@pytest.mark.parametrize(
    "definition",
    [
        "static int get_size(long value) { return 1; }\n",
        "static const char* get_size() {\n  return nullptr;\n}\n",
        "namespace {\nconst Size& get_size(long first,\n    long second) {\n}\n}  // namespace\n",
        "namespace {\n[[nodiscard]] std::size_t get_size() noexcept {}\n}  // namespace\n",
    ],
)
def test_a_private_function_with_a_used_name_fails(tmp_path, definition):
    result = run_check(tmp_path, {"store/a.cpp": definition, "store/b.cpp": PUBLIC_FUNCTION})
    assert result.returncode == 1
    assert "private function get_size is also defined in b.cpp" in result.stderr
