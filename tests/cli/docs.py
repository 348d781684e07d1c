"""Reads and runs the documentation's code blocks that are marked <!-- tested: NAME -->."""

import ast
import re
import subprocess

from support import REPOSITORY_ROOT

DOC_BLOCKS = {
    name: text
    for page in [REPOSITORY_ROOT / "README.md", *REPOSITORY_ROOT.glob("docs/*.md")]
    for name, text in re.findall(
        r"<!-- tested: (\S+) -->\n```\w*\n(.*?)```", page.read_text(), re.DOTALL
    )
}


def replace_substrings(text, replacements):
    pattern = "|".join(map(re.escape, replacements))
    return re.sub(pattern, lambda match: str(replacements[match[0]]), text) if pattern else text


def get_doc_block(name, replacements=None):
    return replace_substrings(DOC_BLOCKS[name], replacements or {})


def read_parametrize_values(function, parameter):
    """Returns the literal values that `function`'s parametrize decorators give to `parameter`."""
    for decorator in function.decorator_list:
        if isinstance(decorator, ast.Call) and ast.unparse(decorator.func).endswith("parametrize"):
            names = decorator.args[0].value.replace(",", " ").split()
            if parameter in names:
                rows = ast.literal_eval(decorator.args[1])
                return rows if len(names) == 1 else [row[names.index(parameter)] for row in rows]
    raise ValueError(f"{function.name}: block name {parameter} is not a literal or parametrized")


def find_requested_blocks(source):
    """Yields the block names that the Python code in `source` passes to `get_doc_block`.

    The scan is static, so it includes tests that are skipped or deselected.
    """
    for statement in ast.parse(source).body:
        for node in ast.walk(statement):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == get_doc_block.__name__:
                name = node.args[0]
                if isinstance(name, ast.Constant):
                    yield name.value
                else:
                    yield from read_parametrize_values(statement, ast.unparse(name))


def run_shell_script(chaff, script, stdin=b"", search_path="/usr/bin:/bin"):
    """Runs `script` in `chaff.home`, and returns its stdout.

    PATH is the build directory followed by `search_path`.
    """
    result = subprocess.run(
        ["sh", "-ec", script],
        cwd=chaff.home,
        input=stdin,
        capture_output=True,
        env={**chaff.env, "PATH": f"{chaff.build_directory}:{search_path}"},
        timeout=60,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.decode()
