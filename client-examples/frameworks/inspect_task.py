"""A task for Inspect AI. Usage: inspect eval inspect_task.py --model MODEL"""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash


@task
def count_lines() -> Task:
    sample = Sample("How many lines has data.txt?", target="3", files={"data.txt": "a\nb\nc\n"})
    return Task(
        [sample],
        solver=[use_tools(bash()), generate()],
        scorer=includes(),
        sandbox="agentic-sandbox",
    )
