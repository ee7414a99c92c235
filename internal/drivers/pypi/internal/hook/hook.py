"""Applies the project's patches when an interpreter of its environment starts."""

from __future__ import annotations

import os
import sys

GUARD = "SOCKET_PATCH_IN_HOOK"
# The wheel that `setup` writes belongs to one project. The packaged one may be in any environment.
MANIFEST_REQUIRED = True
SITE = os.path.dirname(os.path.abspath(__file__))


class Unpatched(Exception):
    """The environment may hold flawed code."""


def project_above(path: str) -> str | None:
    while not os.path.isfile(os.path.join(path, ".socket", "manifest.json")):
        if path == os.path.dirname(path):
            return None
        path = os.path.dirname(path)
    return path


def installed_from() -> str | None:
    """The directory of the wheel that this hook came in, if the installer noted it."""
    import json
    from urllib.parse import unquote, urlparse

    for name in os.listdir(SITE):
        origin = os.path.join(SITE, name, "direct_url.json")
        if name.startswith(__name__ + "-") and os.path.isfile(origin):
            with open(origin, encoding="utf-8") as file:
                path = unquote(urlparse(json.load(file)["url"]).path)
            return os.path.dirname(path.lstrip("/") if os.name == "nt" else path)
    return None


def apply() -> None:
    import shutil
    import subprocess

    env = {**os.environ, GUARD: "1", "VIRTUAL_ENV": sys.prefix}
    project = env.get("SOCKET_CWD") or project_above(sys.prefix) or project_above(installed_from() or sys.prefix)
    if project is None:
        # Any directory can be the current one. Its patches may go to the
        # environment that its own tools keep for it, but not to ours as such.
        project = project_above(os.getcwd())
        del env["VIRTUAL_ENV"]
    if project is None or project_above(os.path.abspath(project)) is None:
        if not MANIFEST_REQUIRED:
            return
        raise Unpatched("there is no .socket/manifest.json; copy .socket with the project, or name that in SOCKET_CWD")
    path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    program = shutil.which("socket-patch", path=path)
    if program is None:
        raise Unpatched("socket-patch is not on PATH; install it")
    options = ["--offline", "--silent", "--ecosystems", "pypi", "--lock-timeout", "30", "--cwd", project]
    if subprocess.call([program, "apply", *options], env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL):
        raise Unpatched("`socket-patch apply` failed")


def is_installer() -> bool:
    """Installers must go on working, or nothing could mend the environment. They ask it with -I or -Es."""
    words = [os.path.basename(word) for word in getattr(sys, "orig_argv", sys.argv)[:3]]
    pip = ("pip", "pip3", "pip.exe", "ensurepip", "__pip-runner__.py")
    isolated = sys.flags.ignore_environment and sys.flags.no_user_site
    return bool(isolated) or any(word in pip or word.startswith("pip3.") for word in words)


if GUARD not in os.environ:
    try:
        apply()
    except (Unpatched, OSError, ValueError) as error:
        message = f"socket-patch: patches are not applied: {error} ({GUARD}=1 runs without them)"
        print(message, file=sys.stderr, flush=True)
        if not is_installer():
            os._exit(1)  # site would catch an exception and go on
