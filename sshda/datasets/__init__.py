"""Tasks to try methods on: one that needs no download, synthetic ones of any size, and public ones."""

from sshda.datasets.catalogue import fetch_task, list_tasks
from sshda.datasets.digits import load_digit_views
from sshda.datasets.synthetic import make_task
from sshda.datasets.task import Task

__all__ = ["Task", "fetch_task", "list_tasks", "load_digit_views", "make_task"]
