"""The gate on change: how often it trips by chance, and how often it sees a real fall."""
