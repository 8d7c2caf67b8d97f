import argparse
import json

from mailer.config import load

parser = argparse.ArgumentParser(prog="mailer")
parser.add_argument("--config")
print(json.dumps(load(parser.parse_args().config), indent=2))
