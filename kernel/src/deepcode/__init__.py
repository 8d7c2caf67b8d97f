"""The `deepcode` command. Plugins import `deepcode_sdk`."""
