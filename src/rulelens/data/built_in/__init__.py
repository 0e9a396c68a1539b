"""The built-in data sets, one per module. docs/data.md has their credit and licences."""
