import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(".")
from mailer.config import ConfigError, load


class Settings(unittest.TestCase):
    def setUp(self):
        self.file = Path(self.enterContext(tempfile.TemporaryDirectory()), "settings.json")
        given = {"relays": ["a"], "database": {"host": "db", "port": 5432, "pool": {"min_size": 2}}}
        self.file.write_text(json.dumps(given), "utf-8")

    def command(self, *flags, **environ):
        argv = [sys.executable, "-m", "mailer", "--config", self.file, *flags]
        return subprocess.run(argv, env=environ, capture_output=True, text=True)

    def test_layers_merge_and_leave_nothing_behind(self):
        settings = load(self.file, {"MAILER_DATABASE__POOL__MAX_SIZE": "20", "MAILERS": "x"})
        self.assertEqual(settings["database"]["pool"], {"min_size": 2, "max_size": 20})
        self.assertEqual((settings["relays"], settings["database"]["password"]), (["a"], ""))
        load(None, {})["relays"].append("leaked")
        again = load(None, {})
        self.assertEqual((again["relays"], again["database"]["host"]), (["localhost"], "localhost"))

    def test_types(self):
        for key, text, value in [
            ("debug", "YES", True),
            ("debug", "0", False),
            ("debug", "False", False),
            ("retry_delay", "3", 3.0),
            ("relays", " x , y", ["x", "y"]),
            ("relays", "", []),
        ]:
            found = load(None, {f"MAILER_{key.upper()}": text})[key]
            self.assertEqual((found, type(found)), (value, type(value)))
        password = load(None, {"MAILER_DATABASE__PASSWORD": "0123"})["database"]["password"]
        self.assertEqual(password, "0123")

    def test_errors_name_the_variable(self):
        wrong = {
            "DEBUG": "maybe",
            "DATABASE__PORT": "1.5",
            "DATABASE": "x",
            "DEBUG__X": "1",
            "X": "",
        }
        for name, text in wrong.items():
            with self.assertRaisesRegex(ConfigError, f"MAILER_{name}"):
                load(None, {f"MAILER_{name}": text})
        done = self.command(MAILER_DEBUG="maybe")
        self.assertEqual((done.returncode, "Traceback" in done.stderr), (2, False))

    def test_explain(self):
        lines = self.command("--explain", MAILER_DATABASE__PASSWORD="hunter2").stdout.splitlines()
        wanted = [
            'database.host = "db" (file)',
            'database.password = "***" (env)',
            "database.pool.max_size = 5 (default)",
            "database.pool.min_size = 2 (file)",
            "database.port = 5432 (file)",
            "debug = false (default)",
            'relays = ["a"] (file)',
            "retry_delay = 1.5 (default)",
        ]
        self.assertEqual(lines, wanted)
