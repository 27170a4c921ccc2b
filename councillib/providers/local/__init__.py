"""The built-in model: a small open model that runs on this machine, in a child process."""
