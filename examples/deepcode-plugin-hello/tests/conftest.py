pytest_plugins = ["deepcode_sdk.testing"]
