"""Search data, which can always be built again from the files. Only this package knows SQLite."""
