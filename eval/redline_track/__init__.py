"""The redline track: does a struck clause stay struck? See docs/redline.md."""
