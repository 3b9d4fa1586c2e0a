"""From a grid file and `key=value` arguments to frozen, typed settings."""
