#!/usr/bin/env python3
"""The QA track as a Ray job: `ray job submit eval/qa.py`. Options go after `--`, as for `parserig qa`."""

from parserig.cli.qa_job import main

if __name__ == "__main__":
    main()
