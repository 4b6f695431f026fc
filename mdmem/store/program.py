"""The git program, for what dulwich should not do: reach remotes the person's own way, merge text and pack."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from mdmem.errors import ModelError, StoreError

# Set by git for its hooks. Left in place, they would point our git at the person's own repository.
_OF_ANOTHER_REPOSITORY = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE"),
    *("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_PREFIX", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_CONFIG"),
    *("GIT_REPLACE_REF_BASE", "GIT_QUARANTINE_PATH", "GIT_IMPLICIT_WORK_TREE", "GIT_CONFIG_PARAMETERS"),
)
_SETTINGS = (
    *(f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"),
    *("push.gpgSign=false", "push.followTags=false", "fetch.fsckObjects=true", "protocol.ext.allow=never"),
)


def available() -> bool:
    return shutil.which("git") is not None


def run(
    git_dir: Path, *arguments: str, timeout: float | None = None, given: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """Run git. With a `timeout` it is unattended: it cannot ask for a password, and is ended when the time is up."""
    environment = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}
    environment |= {"LC_ALL": "C"} | ({"GIT_TERMINAL_PROMPT": "0"} if timeout else {})
    command = ["git", f"--git-dir={git_dir}", *(part for setting in _SETTINGS for part in ("-c", setting)), *arguments]
    pipe, unattended = subprocess.PIPE, bool(timeout)
    stdin = pipe if given else subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            command, stdin=stdin, stdout=pipe, stderr=pipe, env=environment, cwd=git_dir, start_new_session=unattended
        )
    except FileNotFoundError as error:
        raise ModelError("This needs the git program, which is not on the PATH. Install git.") from error
    with process:
        try:
            output, errors = process.communicate(given or None, timeout)
        except subprocess.TimeoutExpired:
            _end(process)
            output, errors = b"", f"no answer within {timeout:.0f} seconds".encode()
        except BaseException:
            process.terminate()
            raise
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def output(git_dir: Path, *arguments: str, given: bytes = b"") -> bytes:
    """Returns the output of a git command that only reads the store, and so fails only if that is damaged."""
    done = run(git_dir, *arguments, given=given)
    if done.returncode:
        raise StoreError(f"git cannot read {git_dir}: {complaint(done)}. Run `mdmem doctor`.")
    return done.stdout


def _end(process: subprocess.Popen[bytes]) -> None:
    if os.name == "nt":
        process.terminate()
    else:
        os.killpg(process.pid, signal.SIGTERM)  # its ssh too


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = [line.strip() for line in (done.stderr + done.stdout).decode("utf-8", "replace").split("\n")]
    noise = ("hint:", "To ", "Warning:", "warning:", "dangling")
    first = next((line for line in lines if line and not line.startswith(noise)), f"git exited with {done.returncode}")
    return first.removeprefix("fatal: ").removeprefix("error: ").rstrip(".")
