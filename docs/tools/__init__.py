"""The programs that make the manual: `reference.py` writes pages from the source, and `hooks.py` serves MkDocs."""
