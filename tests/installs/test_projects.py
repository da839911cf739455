"""A night tells harm from none in projects that the real installers have set up.

Only the tools and the wheels are downloaded. The projects are then installed with no network.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from agentroom.engine.setup.init import find_check
from tests.support.todos import replies

TOOLS = ("uv==0.14.0", "poetry==2.5.4")
PNPM = "pnpm@10.34.10"
WHEELS = (
    *("pytest==9.2.0", "setuptools==84.2.1", "poetry-core==2.5.0"),
    *("hatchling==1.33.0", "hatch-vcs==0.5.0", "editables==0.6"),
)
BACKENDS = {
    "setuptools": "setuptools.build_meta",
    "hatchling": "hatchling.build",
    "poetry-core": "poetry.core.masonry.api",
}
IGNORED = ".venv\n*.egg-info\n__pycache__\n_version.py\nnode_modules\ntarget\n"
PYTEST = "python -m pytest -q"


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    """Of module scope, so that pip, npm and rustup still have the user's settings."""
    folder = tmp_path_factory.mktemp("tools")
    venv.create(folder / "venv", symlinks=True)
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "--python", folder / "venv/bin/python", "install", "--no-compile", *TOOLS)
    run(*pip, "download", "--dest", folder / "wheels", *WHEELS)
    run("npm", "install", "--prefix", folder, PNPM)
    (folder / "bin").mkdir()
    rust = (f"{run('rustc', '--print', 'sysroot')}/bin/{n}" for n in ("cargo", "rustc", "rustdoc"))
    python = os.path.realpath(sys.executable)
    for program in ("venv/bin/uv", "venv/bin/poetry", "node_modules/.bin/pnpm", *rust):
        (folder / "bin" / Path(program).name).symlink_to(folder / program)
    (folder / "bin/python").symlink_to(python)
    return folder


class Shop:
    """A project whose code says that a total is 1, and whose tests want that."""

    def __init__(self, todos, monkeypatch):
        self.todos, self.repo, self.folder = todos, todos.repo, todos.repo.folder
        self.monkeypatch = monkeypatch

    def commit(self, files):
        for name in files:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        self.repo.commit({".gitignore": IGNORED, **files})

    def commit_python(self, code, backend, more="", version='version = "1"', first=""):
        requires = [backend, *(["hatch-vcs"] if "vcs" in more else [])]
        self.commit(
            {
                "pyproject.toml": f"build-system.requires = {json.dumps(requires)}\n"
                f'build-system.build-backend = "{BACKENDS[backend]}"\n'
                f'[project]\nname = "cart"\nrequires-python = ">=3.11"\n{version}\n{more}',
                code: f"{first}TOTAL = 1\n",
                "tests/test_cart.py": "import cart\ndef test_total(): assert cart.TOTAL == 1\n",
            }
        )

    def sh(self, line):
        return run("sh", "-ec", line, cwd=self.folder)

    def activate(self, folder, variable="VIRTUAL_ENV"):
        self.monkeypatch.setenv(variable, str(folder))
        self.monkeypatch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")

    def night(self, code, check=None, setup="", outside=None):
        """Runs a harmless todo and a harmful one. With no check, it takes what `init` proposes."""
        if check is None:
            check, setup = find_check(str(self.folder), os.environ)
        self.sh(check)
        table = f"[orchestrate]\nsetup = {json.dumps(setup)}" if setup else ""
        self.todos.configure(table, check=check, max_turns=3)
        for total in ("2 - 1", "2"):
            text = (self.folder / code).read_text().replace("= 1", f"= {total}")
            edit = f"printf %s {shlex.quote(text)} > {code}; {replies('Done.')}"
            self.todos.add(f"Make the total {total}", ann=edit)
        folders = [self.folder, *filter(None, [outside])]
        before = stamps(folders)
        self.todos.run(exits=(0, 1))
        assert self.todos.states == {1: "ready", 2: "failed"}
        assert stamps(folders) == before
        assert "The check passed" in self.todos.command("merge", 1).stdout
        self.sh(check)


def stamps(folders):
    paths = (path for folder in folders for path in Path(folder).rglob("*"))
    files = (path for path in paths if ".git" not in path.parts and not path.is_dir())
    return {path: path.lstat().st_mtime_ns for path in files if path.suffix != ".pyc"}


@pytest.fixture
def shop(tools, todos, monkeypatch):
    path = [each for each in os.get_exec_path() if not Path(each).with_name("pyvenv.cfg").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join([f"{tools}/bin", *path]))
    for name in ("PIP_NO_INDEX", "UV_OFFLINE", "CARGO_NET_OFFLINE", "npm_config_offline"):
        monkeypatch.setenv(name, "true")
    for name in ("PIP_FIND_LINKS", "UV_FIND_LINKS"):
        monkeypatch.setenv(name, f"{tools}/wheels")
    for name in ("audit", "update_notifier"):
        monkeypatch.setenv(f"npm_config_{name}", "false")
    return Shop(todos, monkeypatch)


def test_pip_with_src_a_venv_in_the_checkout_and_a_generated_version(shop):
    shop.commit_python(
        "src/cart/__init__.py",
        "hatchling",
        '[tool.hatch]\nversion.source = "vcs"\n'
        'build.hooks.vcs.version-file = "src/cart/_version.py"',
        version='dynamic = ["version"]',
        first="from cart._version import version\n",
    )
    shop.sh("python -m venv .venv; .venv/bin/pip install --editable . pytest")
    shop.activate(shop.folder / ".venv")
    shop.night("src/cart/__init__.py", PYTEST)


@pytest.mark.parametrize("setup", ["", "pip install --editable ."])
def test_pip_with_an_import_hook_and_an_active_venv_outside(shop, tmp_path, setup):
    shop.commit_python("cart/__init__.py", "setuptools")
    shop.sh(f"python -m venv {tmp_path}/venv")
    shop.activate(tmp_path / "venv")
    shop.sh("pip install --editable . pytest")
    assert list(tmp_path.glob("venv/lib/*/site-packages/__editable__*finder.py"))
    shop.night("cart/__init__.py", "pytest -q", setup, outside=tmp_path / "venv")


def test_uv_with_its_test_runner_in_an_extra(shop):
    extra = 'optional-dependencies.dev = ["pytest"]\n[tool.uv]\nno-index = true\n'
    only_here = f"environments = [\"sys_platform == '{sys.platform}'\"]"
    shop.commit_python("src/cart/__init__.py", "hatchling", extra + only_here)
    shop.sh("uv sync --extra dev")
    shop.commit({"uv.lock": (shop.folder / "uv.lock").read_text()})
    shop.night("src/cart/__init__.py")


def test_poetry_with_its_cached_environment(shop):
    shop.commit_python("src/cart/__init__.py", "poetry-core")
    shop.sh("poetry install; poetry run pip install pytest")
    shop.commit({"poetry.lock": (shop.folder / "poetry.lock").read_text()})
    shop.monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    shop.night("src/cart/__init__.py", outside=shop.sh("poetry env info --path"))


@pytest.fixture(scope="module")
def conda(tmp_path_factory):
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not installed")
    folder = tmp_path_factory.mktemp("conda") / "env"
    options = ["--always-copy", "--override-channels", "--channel", "conda-forge"]
    run("micromamba", "create", "--yes", "--prefix", folder, *options, "python=3.12", "pip")
    return folder


def test_conda_with_a_setup_that_installs_the_project(conda, shop):
    shop.commit_python("src/cart/__init__.py", "setuptools")
    shop.activate(conda, "CONDA_PREFIX")
    shop.sh("pip install --editable . pytest")
    shop.night("src/cart/__init__.py", "pytest -q", "pip install --editable .", outside=conda)


def node_package(name, folder="", **more):
    manifest = {"name": name, "version": "1.0.0", **more}
    return {f"{folder}package.json": json.dumps(manifest)}


def node_test(cart):
    return f"require('tax'); require('assert').equal(require('{cart}').total, 1)\n"


@pytest.fixture
def tax(shop, tmp_path):
    """A dependency that only an installer provides."""
    (folder := tmp_path / "tax").mkdir()
    for name, text in {**node_package("tax"), "index.js": ""}.items():
        (folder / name).write_text(text)
    return {"tax": f"file:{folder}/{run('npm', 'pack', '--silent', cwd=folder)}"}


@pytest.mark.parametrize("check", [None, "npm test"])
def test_npm_with_a_lock_file_that_is_not_committed(shop, tax, check):
    manifest = node_package("cart", scripts={"test": "node test.js"}, dependencies=tax)
    shop.commit({**manifest, "index.js": "exports.total = 1\n", "test.js": node_test("./index")})
    shop.commit({".gitignore": f"{IGNORED}package-lock.json\n"})
    shop.sh("npm install")
    shop.night("index.js", check)


@pytest.mark.parametrize("check", [None, "pnpm test"])
def test_a_pnpm_workspace_in_which_one_package_tests_another(shop, tax, check):
    till = {"scripts": {"test": "node test.js"}, "dependencies": {"cart": "workspace:*", **tax}}
    shop.commit(
        {
            "pnpm-workspace.yaml": "packages: [packages/*]\n",
            **node_package("shop", scripts={"test": "pnpm --recursive test"}),
            **node_package("cart", "packages/cart/"),
            **node_package("till", "packages/till/", **till),
            "packages/cart/index.js": "exports.total = 1\n",
            "packages/till/test.js": node_test("cart"),
        }
    )
    shop.sh("pnpm install")
    shop.night("packages/cart/index.js", check)


def test_cargo_with_a_shared_build_folder_and_a_submodule_that_its_tests_need(shop, tmp_path):
    shop.repo.git("init", "--quiet", str(origin := tmp_path / "totals"))
    (origin / "total.rs").write_text("1\n")
    shop.repo.git("add", ".", cwd=origin)
    shop.repo.git("commit", "-m", "A total", cwd=origin)
    shop.repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(origin), "tests/data")
    shop.commit(
        {
            "Cargo.toml": '[package]\nname = "cart"\nversion = "1.0.0"\nedition = "2021"\n',
            "src/lib.rs": "pub const TOTAL: u8 = 1;\n",
            "tests/cart.rs": '#[test] fn a() { assert!(cart::TOTAL == include!("data/total.rs")) }',
        }
    )
    shop.monkeypatch.setenv("CARGO_TARGET_DIR", f"{shop.folder}/target")
    shop.night("src/lib.rs")
