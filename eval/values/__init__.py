"""Reading and comparing field values. Everything here is pure."""
