"""Parts of screens, each about one thing in the product."""
