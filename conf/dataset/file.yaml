# Your own table: CSV, TSV, Parquet or Excel.
_target_: rulelens.data.load_file
path: ???
label: ???
protected: ???
favorable: null     # needed unless the label is an amount
unprivileged: null  # by default, the groups with the lowest
privileged: null    # and the highest share of favourable labels
bands: null         # for a numeric protected column, such as [25, 60], or [] if it holds codes
columns: null       # the features to keep
ignore: []          # or those to leave out
encoding: null      # needed unless it is UTF-8, UTF-16 or Windows-1252
decimal: null
sheet: null
