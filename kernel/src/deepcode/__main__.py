"""Starts the command line."""

import gc
import sys

# Start-up allocates about 100,000 objects, all long-lived: collecting among them is wasted time.
_GC_THRESHOLD = 200_000


def main() -> None:
    gc.set_threshold(_GC_THRESHOLD)
    if __name__ == "__main__" and not sys.flags.safe_path:
        del sys.path[0]  # `python -m` put the project there, whose files are not to be imported
    try:
        from deepcode_kernel.cli import launch

        code = launch(sys.argv[1:])
    except KeyboardInterrupt:
        code = 130
    gc.freeze()  # spares the interpreter a last full collection
    sys.exit(code)


if __name__ == "__main__":
    main()
