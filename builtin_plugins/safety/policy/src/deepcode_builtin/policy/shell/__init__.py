"""Works out what a command line would do. Only a call that runs a command loads it."""
