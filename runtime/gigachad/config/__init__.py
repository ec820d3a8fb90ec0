"""Reading `gigachad.toml`."""

from gigachad.config.loading import CONFIG_NAME, load_config

__all__ = ["CONFIG_NAME", "load_config"]
