import itertools
import subprocess
import sys

COMPOSE_AT_ONCE = """
import sys, threading, time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import entry_points
from pytest_unbenchmaxxed import Recipe

installed = entry_points(group="pytest_unbenchmaxxed.categories")
categories = [installed[name].load()() for name in ("python", "javascript", "repo")]
together, importers = threading.Barrier(len(categories)), []

def dawdle(event, arguments):
    if event == "import" and arguments[0].startswith("pytest_unbenchmaxxed"):
        importers.append(threading.current_thread().name)
        time.sleep(0.001)

def compose(category):
    together.wait()
    return category.compose(Recipe(seed="s", difficulty="easy"))

sys.addaudithook(dawdle)
with ThreadPoolExecutor(len(categories)) as pool:
    list(pool.map(compose, categories))
print(*importers)
"""


def test_threads_take_turns_to_import_the_built_in_families():
    """The categories share modules, so imports that overlap can deadlock and lose a task."""
    done = subprocess.run([sys.executable, "-c", COMPOSE_AT_ONCE], capture_output=True, text=True, check=True)
    turns = [thread for thread, _ in itertools.groupby(done.stdout.split())]
    assert len(turns) == len(set(turns)) > 1
