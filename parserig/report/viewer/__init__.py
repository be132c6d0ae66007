"""The report: one offline page from a store's boards."""
