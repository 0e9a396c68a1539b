"""How outcomes differ between groups: rates, rule coverage, differential treatment and proxies."""
