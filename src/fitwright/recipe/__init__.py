"""Every option once: its type, default, range and help."""
