import subprocess

import pytest

from docs import run_shell_script
from support import RELEASE_BUILD, REPOSITORY_ROOT, Chaff, require_programs

pytestmark = require_programs("dpkg-shlibdeps", "file", "man", "zsh")
PROGRAMS = ("chaff", "chaff-bogofilter", "chaffd", "chaff-imap")


@pytest.fixture(scope="module")
def packaged_chaff(tmp_path_factory):
    directory = tmp_path_factory.mktemp("package")
    subprocess.run(
        [
            "cpack",
            "--config",
            RELEASE_BUILD / "CPackConfig.cmake",
            "-B",
            directory,
            "-D",
            "CPACK_DEBIAN_COMPRESSION_TYPE=zstd",
        ],
        check=True,
    )
    (package,) = directory.glob("*.deb")
    subprocess.run(["dpkg-deb", "--raw-extract", package, directory / "root"], check=True)
    return Chaff(directory / "root", directory / "root/usr/bin")


def test_package_contains_programs_units_and_notices(packaged_chaff):
    for program in PROGRAMS:
        assert b"0.2.0" in packaged_chaff("--version", program=program).stdout
    assert "libpq5" in (packaged_chaff.home / "DEBIAN/control").read_text()
    for path in (
        "lib/systemd/system/chaffd.service",
        "lib/systemd/user/chaff-sync.timer",
        "lib/systemd/user/chaff-imap@.service",
        "share/doc/chaff/copyright",
        "share/doc/chaff/notices/libicu-dev",
    ):
        assert (packaged_chaff.home / "usr" / path).stat().st_mode & 0o004
    assert "statically linked" in run_shell_script(packaged_chaff, "file usr/bin/chaff")
    for name in (b"PQconnect", b"OpenSSL"):
        assert name not in (packaged_chaff.build_directory / "chaff").read_bytes()
    packaged_chaff.assert_fails(
        "--config",
        REPOSITORY_ROOT / "packaging/chaff.conf",
        program="chaffd",
        expected_message="one of --milter",
        status=64,
    )


@pytest.mark.parametrize(
    "program, option", zip(PROGRAMS, ("--move-spam", "--ham-true", "--milter", "--rescue"))
)
def test_man_pages_and_completions_list_the_options(packaged_chaff, program, option):
    assert option in run_shell_script(
        packaged_chaff, f"man --warnings -l usr/share/man/man1/{program}.1.gz 2>errors"
    )
    assert (packaged_chaff.home / "errors").read_text() == ""
    assert option in run_shell_script(
        packaged_chaff,
        f"""bash -c '
        source usr/share/bash-completion/completions/{program}
        COMP_WORDS=({program} scan {option[:4]}) COMP_CWORD=2
        _{program}; echo ${{COMPREPLY[@]}}'""",
    )
    assert option in run_shell_script(
        packaged_chaff,
        f"""zsh -c '
        _arguments() {{ print -rl -- $@ }}; words=({program} scan --) CURRENT=3
        source usr/share/zsh/vendor-completions/_{program}'""",
    )
