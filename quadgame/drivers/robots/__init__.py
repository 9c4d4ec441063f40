"""Robot protocols and the links that carry them."""
