"""The checks that follow the gaps along periods or segments, and against an earlier report."""
