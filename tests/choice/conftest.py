from projects import project, tiny_checkpoint  # noqa: F401
