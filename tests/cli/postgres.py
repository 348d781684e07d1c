"""A private PostgreSQL instance that listens on a Unix socket in its own directory."""

import os
import shutil
import subprocess
from pathlib import Path


class Postgres:
    password = "never-logged"

    def __init__(self, directory: Path) -> None:
        self.bin_directory = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        self.directory = directory / "postgres"
        self.directory.mkdir()
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.directory, self.user)
        self.url = f"postgresql://chaff:{self.password}@/postgres?host={self.directory}"
        self.run_program("initdb", "--no-sync", "--auth=trust", "--username=chaff", "data")

    def run_program(self, program: str, *arguments: str) -> str:
        return subprocess.run(
            [self.bin_directory / program, *arguments],
            user=self.user,
            cwd=self.directory,
            check=True,
            capture_output=True,
            text=True,
            timeout=60,
        ).stdout

    def start_server(self) -> None:
        options = f"-c listen_addresses= -k {self.directory}"
        self.run_program("pg_ctl", "-D", "data", "-l", "log", "-o", options, "start")

    def crash_server(self) -> None:
        self.run_program("pg_ctl", "-D", "data", "-m", "immediate", "stop")

    def execute_sql(self, statement: str) -> str:
        return self.run_program("psql", "-At", "-c", statement, self.url).strip()

    def __enter__(self) -> "Postgres":
        self.start_server()
        return self

    def __exit__(self, *_: object) -> None:
        if (self.directory / "data/postmaster.pid").exists():
            self.crash_server()
