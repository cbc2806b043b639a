"""The web console: pages rendered from what `Client` answers, for the person who is logged in."""

from fastapi import APIRouter

from reach_coordinator.console import (
    actions,
    inbox,
    inject,
    installation,
    login,
    submit,
    task_list,
    tasks,
)

router = APIRouter(include_in_schema=False)
for _pages in (login, installation, submit, task_list, tasks, actions, inbox, inject):
    router.include_router(_pages.router)
