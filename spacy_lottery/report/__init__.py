"""The report: its figures, which are plain JSON, and the page that shows them."""
