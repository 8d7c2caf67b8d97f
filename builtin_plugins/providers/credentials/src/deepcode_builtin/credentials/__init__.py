"""Finds the API key, saves secrets, and keeps them out of what the model and the log see."""

from deepcode_sdk import Service, Setting, hookimpl, lazy
from deepcode_sdk.credentials import Credentials


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Credentials, lazy("deepcode_builtin.credentials.keeper:for_session"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    variables = ("DEEPSEEK_AUTH_TOKEN", "DEEPSEEK_API_KEY")
    return [Setting("apiKey", str, "", "The DeepSeek API key.", variables, secret=True)]
