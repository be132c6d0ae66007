"""Makes redline suites from DOCX files, and redlines from plain contracts."""
