"""A repository's name, which is the same on every laptop and in every worktree. It holds no credential and no home."""

import re

_HOME = re.compile(
    r"(?i)(?:/\?)?(?:/?[a-z]:|/(?:mnt/|cygdrive/)?[a-z](?=/users)|/wsl[^/]*/[^/]+|/var|/usr|/export)?"
    r"(?:/(?:home|users)/[^/]+|/root|/?~[^/]*)(?=/|$)"
)
_DRIVE = re.compile(r"(?i)[a-z]:")
_HOST = re.compile(r"(?i)(?:[a-z][a-z0-9+.-]*://(?:.*@)?[^/]*|.*@[^/:]*:?|[^/:]{2,}:)")
_WORKTREES = tuple(
    map(
        re.compile,
        (
            r"^/\.codex/worktrees/[^/]+/([^/]+)",
            r"^/(?:\.(?:claude-)?worktrees|worktrees|\.[^/]+/worktrees|conductor/workspaces)/([^/]+)/",
            r"/([^/.][^/]*?)(?:/\.[^/]+/|/\.?|[.-])worktrees/",
        ),
    )
)
"""Where tools keep worktrees: in the home, under an ID or under the repository's name, or else in or beside it."""


def repository_name(remote: str, folder: str) -> str:
    """The last part of the remote's address, or else the working folder's name. It is empty if neither has one."""
    return _of_remote(remote.strip()) or _of_folder(folder.strip())


def _of_remote(address: str) -> str:
    if re.search(r"[?#].*@", address):  # nothing shows where the password ends, or where the query begins
        return ""
    location = re.split(r"[?#]", address)[0]
    host = _HOST.match(location)
    path = location[host.end() :] if host else location
    return _last_part(_below_home(path).removesuffix("/.git")).removesuffix(".git")


def _of_folder(folder: str) -> str:
    path = _below_home(folder)
    for pattern in _WORKTREES:
        if found := pattern.search(path):
            return found[1].removesuffix(".git")
    return _last_part(path)


def _below_home(path: str) -> str:
    plain = re.sub(r"[\\/]+", "/", path).rstrip("/")
    home = _HOME.match(plain)
    return plain[home.end() :] if home else plain


def _last_part(path: str) -> str:
    name = path.rpartition("/")[2]
    return "" if _DRIVE.fullmatch(name) else name
