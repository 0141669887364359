"""What has finished, set against the papers: records, their replay, and the report page."""
