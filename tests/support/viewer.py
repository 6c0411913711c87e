"""Reads the data in the viewer's files, without a browser."""

import json
import re


def overview(suite):
    text = (suite / "view/index.html").read_text()
    return json.loads(re.search(r'id="overview">(.*?)</script>', text)[1])


def answers(suite, task):
    """By label, each trial's answer to the task of this id."""
    shown = overview(suite)
    (entry,) = (each for each in shown["tasks"] if each["id"] == task)
    page = json.loads(re.search(r"receive\((.*)\);", (suite / "view" / entry["page"]).read_text())[1])
    return {who["label"]: page["answers"].get(who["id"], []) for who in shown["contestants"]}
