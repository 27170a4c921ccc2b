"""One adapter per wire protocol, each on its maker's SDK."""
