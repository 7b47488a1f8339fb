"""CSV tables: reading them as spreadsheets save them, and writing them."""
