"""Asks the user whether a tool call may run."""

from deepcode_sdk import Approver, Service, hookimpl, lazy


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Approver, lazy("deepcode_builtin.approval.question:UserApprover"))]
