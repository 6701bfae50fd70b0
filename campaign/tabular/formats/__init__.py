"""The readers of each kind of file: `text`, `workbook` and `parquet`.

`text` has `separator` choose what stands between the cells, and then has `delimited` or `spaced` split the lines.
`spaced` cuts them by position with `aligned` where it can, and otherwise by the order of their `words`.
"""
