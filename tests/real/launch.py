"""Installs the vendors' CLIs, and runs the tests that need them with no network but loopback."""

import fcntl
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.real.vendors import ACP_AGENTS, ACP_FOLDER, INSTALL_FOLDER, VENDORS

_DOWNLOAD_FAILED = re.compile(
    r"code (ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ECONN\w+|ENETUNREACH|ERR_SOCKET\w+|E403|E429|E5\d\d)"
)
_ISOLATED = "--isolated"
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def install():
    """False if the packages could not be downloaded."""
    # The adapters' optional packages are further copies of Claude Code and Codex.
    sets = [(INSTALL_FOLDER, VENDORS, []), (ACP_FOLDER, ACP_AGENTS, ["--omit=optional"])]
    with ThreadPoolExecutor() as pool:
        return all(pool.map(lambda each: install_into(*each), sets))


def install_into(folder, vendors, options):
    packages = [vendor.package for vendor in vendors.values()]
    stamp = folder / "installed"
    if stamp.exists() and stamp.read_text().split() == packages:
        return True
    if not shutil.which("npm"):
        sys.exit("make test-real needs Node 20 or later, with npm.")
    folder.mkdir(parents=True, exist_ok=True)
    options = [*options, "--prefix", folder, "--no-package-lock", "--no-audit", "--no-fund"]
    done = subprocess.run(["npm", "install", *options, *packages], capture_output=True, text=True)
    if done.returncode and (failure := _DOWNLOAD_FAILED.search(done.stderr)):
        print(f"SKIPPED: the vendors' CLIs could not be downloaded ({failure[1]}).")
        return False
    if done.returncode:
        sys.exit(done.stderr)
    stamp.write_text(" ".join(packages))
    return True


def isolation():
    """The words that run a command in a network namespace of its own, where that is possible."""
    for words in (["unshare", "--net"], ["unshare", "--net", "--map-root-user"]):
        if (
            shutil.which("unshare")
            and not subprocess.run([*words, "true"], capture_output=True).returncode
        ):
            return words
    return None


def bring_up_loopback():
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", _IFF_UP))


def main(args):
    if args[:1] == [_ISOLATED]:
        bring_up_loopback()
        args = args[1:]
    elif not install():
        return
    elif words := isolation():
        os.execvp(words[0], [*words, sys.executable, "-m", __spec__.name, _ISOLATED, *args])
    else:
        print("No network namespace can be made here, so the CLIs run without one.", flush=True)
    os.execv(sys.executable, [sys.executable, "-m", "pytest", "tests/real", "-n", "2", *args])


if __name__ == "__main__":
    main(sys.argv[1:])
