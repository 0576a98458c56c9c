from hlsfuse.workflows.reporting.records import read_rows as read_rows
