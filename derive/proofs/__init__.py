"""Claims, the procedures that decide them, and the statements of the course notes."""
