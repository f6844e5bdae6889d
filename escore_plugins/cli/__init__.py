"""The `escore` command. Modules here import the heavy layers only when a command runs."""
