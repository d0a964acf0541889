"""Work on what a collection has stored."""
