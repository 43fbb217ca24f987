from quick_compiling import quick_compiling  # noqa: F401
