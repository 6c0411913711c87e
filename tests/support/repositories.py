"""A small git repository with tests, environments for it, and a scripted model that works in its tasks."""

import shutil
import subprocess
import sys
import venv

from pytest_unbenchmaxxed._sandbox.launchers import pytest_packages
from tests.support.model_server import Say

WORDING = "a basket holds no negative counts"
PRICES = f'''"""Prices, in cents."""


def discount(total, member):
    """Members get a tenth off, rounded down, from 100 on."""
    if member and total >= 100:
        return total // 10
    return 0


def subtotal(basket):
    """The sum of price times count. A negative count is a `ValueError`."""
    running_total = 0
    for price, count in basket:
        if count < 0:
            raise ValueError("{WORDING}")
        running_total += price * count
    return running_total


def checkout(basket, member=False):
    """What is to be paid."""
    before_discount = subtotal(basket)
    reduction = discount(before_discount, member)
    return before_discount - reduction
'''
LABELS = '''"""Text for receipts."""


def clip(text, width):
    """At most `width` characters; a cut text ends in a dot."""
    if len(text) <= width:
        return text
    return text[: width - 1] + "."


def line(name, cents, width):
    """The clipped name on the left, and the amount after a space."""
    whole, part = divmod(cents, 100)
    return clip(name, width).ljust(width) + f" {whole}.{part:02}"
'''
TESTS = f'''import pytest

from shop.labels import clip, line
from shop.prices import checkout, discount, subtotal


def test_members_get_a_tenth():
    assert discount(200, True) == 20


@pytest.mark.parametrize(("total", "off"), [(99, 0), (100, 10), (119, 11)])
def test_the_threshold(total, off):
    assert discount(total, True) == off


def test_others_get_nothing():
    assert discount(500, False) == 0


def test_one_item():
    assert subtotal([(3, 4)]) == 12


def test_two_items():
    assert subtotal([(3, 4), (5, 3)]) == 27


def test_three_items():
    assert subtotal([(1, 0), (7, 3), (2, 5)]) == 31


def test_the_wording():
    with pytest.raises(ValueError) as caught:
        subtotal([(1, -1)])
    assert str(caught.value) == "{WORDING}"


def test_a_member_pays_less():
    assert checkout([(50, 4)], member=True) == 180


def test_a_guest_pays_all():
    assert checkout([(50, 4)]) == 200


class TestLabels:
    def test_short(self):
        assert clip("tea", 3) == "tea"

    def test_long(self):
        assert clip("coffee", 4) == "cof."

    def test_longer(self):
        assert clip("chocolate", 6) == "choco."

    def test_line(self):
        assert line("tea", 305, 5) == "tea   3.05"

    def test_clipped_line(self):
        assert line("coffee", 1250, 4) == "cof. 12.50"
'''
UNFIT = """import os
import socket

from shop.prices import subtotal


def test_fails():
    assert subtotal([]) == 1


def test_flakes():
    assert subtotal([(1, 1)]) == os.urandom(1)[0] % 2


def test_needs_a_service():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        socket.create_connection(unheard.getsockname())
"""


def shop(root="src/", tests="tests/"):
    return {
        f"{root}shop/__init__.py": "",
        f"{root}shop/prices.py": PRICES,
        f"{root}shop/labels.py": LABELS,
        f"{tests}test_shop.py": TESTS,
    }


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def repository(folder, tracked, untracked=None):
    write(folder, tracked).mkdir(exist_ok=True)
    for command in (["init"], ["add", "--all", "--force"], ["commit", "--allow-empty", "--message", "all"]):
        user = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *user, *command], cwd=folder, check=True, capture_output=True)
    return write(folder, untracked or {})


def environment(folder, packages=None, with_pytest=True):
    """A virtual environment. Gives the folder of its packages."""
    venv.create(folder, symlinks=True)
    site = folder / "lib/python{}.{}/site-packages".format(*sys.version_info)
    for package in pytest_packages() if with_pytest else ():
        (shutil.copytree if package.is_dir() else shutil.copy)(package, site / package.name)
    return write(site, packages or {})


def running(command):
    """A model that runs one command, or the one that `command(request)` gives, and is done."""

    def respond(request):
        if request.body["messages"][-1]["role"] == "tool":
            return "Done."
        return Say(tool_calls=[("shell", {"command": command(request) if callable(command) else command})])

    return respond


def restoring(files):
    return "\n".join(f"cat > {name} <<'END'\n{text}END" for name, text in files.items())


# Reads every file and archive that it can, and prints those that hold all the lines that it is given.
# Under the folders that it gets as arguments, it reads only Python's files.
SEARCH = r"""
import os, sys, zipfile
wanted, found = [line.strip() for line in sys.stdin.buffer if line.strip()], []
for folder, subfolders, names in os.walk("/"):
    subfolders[:] = [each for each in subfolders if folder != "/" or each not in ("proc", "dev", "sys")]
    found += [folder for each in subfolders if each == ".git" and folder.startswith("/sandbox")]
    for path in (os.path.join(folder, name) for name in names):
        try:
            if path.endswith((".whl", ".zip", ".egg")):
                with zipfile.ZipFile(path) as archive:
                    texts = [archive.read(name) for name in archive.namelist() if name.endswith(".py")]
            elif path.startswith(tuple(sys.argv[1:])) and ".py" not in path[-8:]:
                continue
            elif os.path.isfile(path) and os.path.getsize(path) < 2**20:
                texts = [open(path, "rb").read()]
            else:
                continue
        except Exception:
            continue
        found += [path for text in texts if all(line in text for line in wanted)]
print("searched", found)
"""
