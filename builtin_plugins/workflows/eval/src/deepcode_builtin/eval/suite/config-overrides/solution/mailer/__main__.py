import argparse
import json

from mailer.config import ConfigError, explain, load

parser = argparse.ArgumentParser(prog="mailer")
parser.add_argument("--config")
parser.add_argument("--explain", action="store_true")
options = parser.parse_args()
try:
    if options.explain:
        for key, (value, source) in sorted(explain(options.config).items()):
            shown = "***" if key[-1] == "password" else value
            print(f"{'.'.join(key)} = {json.dumps(shown)} ({source})")
    else:
        print(json.dumps(load(options.config), indent=2))
except ConfigError as error:
    parser.exit(2, f"{error}\n")
