DEFAULTS = {
    "debug": False,
    "retry_delay": 1.5,
    "relays": ["localhost"],
    "database": {
        "host": "localhost",
        "port": 5432,
        "password": "",
        "pool": {"min_size": 1, "max_size": 5},
    },
}
