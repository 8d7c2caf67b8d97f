import argparse
import sys
from pathlib import Path

import qr

parser = argparse.ArgumentParser(prog="qr")
parser.add_argument("text")
parser.add_argument("-o", required=True)
parser.add_argument("--level", default="M")
parser.add_argument("--scale", type=int, default=4)
options = parser.parse_args()
try:
    image = qr.encode(options.text, options.level).png(options.scale)
    Path(options.o).write_bytes(image)
except (ValueError, OSError) as error:
    sys.exit(f"qr: {error}")
