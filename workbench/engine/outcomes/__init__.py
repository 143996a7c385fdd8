"""What a step says as it runs: events, findings, verdicts and failures."""
