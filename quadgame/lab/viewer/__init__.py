"""One page that shows a running daemon, a log or a report."""
