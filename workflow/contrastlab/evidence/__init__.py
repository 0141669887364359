"""What has finished, set against the papers: the record, comparison, claims and page."""
