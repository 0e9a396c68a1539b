"""Rule lists as JSON and as Prolog."""
