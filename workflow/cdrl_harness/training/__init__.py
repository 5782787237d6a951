"""The one training loop, and all that it drives."""
