"""Finds, decodes and saves the user's files, and knows which of them the model has read."""

from deepcode_sdk import Service, hookimpl, lazy
from deepcode_sdk.files import Files


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Files, lazy("deepcode_builtin.files.service:SessionFiles"))]
