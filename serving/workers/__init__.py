"""Worker processes, their environments, and the watchdog."""
