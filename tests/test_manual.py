"""The manual's commands, programs, names, paths and links, and each command's help."""

import inspect
import re
import shlex
import shutil
from functools import reduce
from importlib import import_module
from pathlib import Path

import cv2
import msgspec
import pytest

import edge_agent.commands
import trainer.commands
from trainer.gallery import samples

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "NOTICE.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = {"falcn": trainer.commands, "falcn-agent": edge_agent.commands}
COMMANDS = {
    f"{program} {name}": f"{package.__name__}.{name}"
    for program, package in PROGRAMS.items()
    for names in package.COMMANDS.values()
    for name in names
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(text):
    lines = (line.removesuffix("&").partition(" > ")[0] for line in text.replace("\\\n", " ").splitlines())
    return [words for line in lines if re.match(r"\s*falcn(-agent)? ", line) if (words := shlex.split(line, True))]


def public_names():
    """The module, the name and any parameters of each row that the Python page has under a module's heading."""
    for section in re.split(r"^#+ ", (ROOT / "docs/python.md").read_text(), flags=re.M):
        if module := re.match(r"`([\w.]+)`\n", section):
            for name, parameters in re.findall(r"^\| `([\w.]+)(\(.*?\))?` \|", section, re.M):
                yield module[1], name, parameters


def resolve(module, name):
    return reduce(getattr, name.split("."), import_module(module))


@pytest.fixture
def parse(monkeypatch):
    """Runs a command line as far as its arguments, and gives the name of the command that it would run."""
    reached = []
    for name, module in COMMANDS.items():
        monkeypatch.setattr(import_module(module), "run", lambda _, name=name: reached.append(name))
    return lambda words: PROGRAMS[words[0]].main([word for word in words[1:] if word != "..."]) or reached.pop()


@pytest.fixture
def desk(gallery, model, tmp_path, monkeypatch):
    """A working folder with the files that the manual speaks of."""
    shutil.copytree(gallery, tmp_path / "photos")
    shutil.copy(model, tmp_path / "shop.falcn")
    (tmp_path / "test-photos/cat").mkdir(parents=True)
    for name in ("shelf.jpg", "test-photos/cat/new.jpg"):
        cv2.imwrite(str(tmp_path / name), samples.photograph("cat")[20:-30, 35:-15])
    monkeypatch.chdir(tmp_path)


def test_every_command_in_the_manual_is_understood(parse):
    lines = [words for page in PAGES for block in blocks(page, "sh") for words in commands(block)]
    assert len(lines) > 30
    assert [parse(words) for words in lines] == [" ".join(words[:2]) for words in lines]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_has_an_example_of_it(parse, name):
    assert name in [parse(words) for words in commands(import_module(COMMANDS[name]).__doc__.partition("example")[2])]


def test_the_training_page_runs(desk, hub, falcn):
    outcomes = [falcn(*words[1:]) for words in commands(blocks(ROOT / "docs/training.md", "sh")[0])]
    assert [status for status, *_ in outcomes] == [0, 0, 0, 0]
    assert outcomes[1][1].startswith("shelf.jpg: cat")


def test_the_python_page_runs(desk, capsys):
    for program in blocks(ROOT / "docs/python.md", "python"):
        exec(program, {})
    assert capsys.readouterr().out.startswith("cat ")


def test_every_public_name_imports_and_has_a_docstring():
    def is_documented(item):
        # Dataclasses and named tuples make up a docstring from their fields.
        return isinstance(item, str) or (item.__doc__ and not item.__doc__.startswith(f"{item.__name__}("))

    items = {f"{module}.{name}": resolve(module, name) for module, name, _ in public_names()}
    assert len(items) > 40
    assert [name for name, item in items.items() if not is_documented(item)] == []


@pytest.mark.parametrize(("module", "name", "shown"), [row for row in public_names() if row[2]])
def test_a_signature_on_the_python_page_is_the_codes(module, name, shown):
    """The page may leave out optional parameters at the end, and may write a default as `...`."""
    listed = list(inspect.signature(eval(f"lambda {shown[1:-1]}: None")).parameters.values())
    actual = [p for p in inspect.signature(resolve(module, name)).parameters.values() if p.name != "self"]
    assert [(p.name, p.kind) for p in listed] == [(p.name, p.kind) for p in actual[: len(listed)]]
    assert all(p.default in (..., real.default) for p, real in zip(listed, actual, strict=False))
    assert all(p.default is not p.empty for p in actual[len(listed) :])


@pytest.mark.parametrize("package", ["edge_agent", "trainer"])
def test_the_architecture_page_has_the_enforced_layers(package):
    contracts = msgspec.toml.decode((ROOT / "pyproject.toml").read_bytes())["tool"]["importlinter"]["contracts"]
    (layers,) = (contract["layers"] for contract in contracts if contract.get("containers") == [package])
    section = (ROOT / "docs/architecture.md").read_text().partition(f"## `{package}/`")[2].partition("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.M)
    assert [" | ".join(re.findall(r"`(\w+)", cell)) for cell in cells] == layers


def test_paths_and_benchmarks_in_the_manual_exist():
    text = "".join(page.read_text() for page in PAGES if page.name != "CHANGELOG.md")
    paths = re.findall(r"[` ]((?:edge_agent|trainer|benchmarks|deploy|docs|scripts|tests|\.ci)/[\w./-]*)", text)
    assert len(paths) > 30
    assert [path for path in paths if not (ROOT / path).exists()] == []
    benchmarks = {path.stem for path in (ROOT / "benchmarks").iterdir()}
    assert set(re.findall(r"[` ]benchmarks\.([a-z_]+)", text)) <= benchmarks


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def is_there(file, anchor):
        target = page.parent / file if file else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.is_file() else []
        return target.exists() and anchor in [
            "",
            *(re.sub(r"[^\w\- ]", "", h.lower()).replace(" ", "-") for h in headings),
        ]

    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    assert [link for link in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose) if not is_there(*link)] == []
