"""Applies the project's patches when an interpreter of its environment starts."""

from __future__ import annotations

import os
import sys

GUARD = "SOCKET_PATCH_IN_HOOK"


def project_above(path: str) -> str | None:
    while not os.path.isfile(os.path.join(path, ".socket", "manifest.json")):
        if path == os.path.dirname(path):
            return None
        path = os.path.dirname(path)
    return path


def apply() -> None:
    env = {**os.environ, GUARD: "1", "VIRTUAL_ENV": sys.prefix}
    project = env.get("SOCKET_CWD") or project_above(sys.prefix)
    if project is None:
        # Any directory can be the current one. Its patches may go to the
        # environment that its own tools keep for it, but not to ours as such.
        project = project_above(os.getcwd())
        del env["VIRTUAL_ENV"]
    if project is not None:
        import subprocess

        program = os.path.join(os.path.dirname(sys.executable), "socket-patch")
        options = ["--offline", "--silent", "--ecosystems", "pypi", "--lock-timeout", "30"]
        subprocess.run([program, "apply", *options, "--cwd", project], env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


if GUARD not in os.environ:
    try:
        apply()
    except OSError as error:
        print(f"socket-patch: patches are not applied: {error}; reinstall socket-patch-go", file=sys.stderr)
