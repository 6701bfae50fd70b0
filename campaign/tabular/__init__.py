"""Reading the tables that users bring, and writing Osseo's own.

Users' tables come from spreadsheets, solvers' listings and scripts, with titles, units, remarks and totals around the
data. The reader takes what it understands, says what it skipped, and refuses whatever could be read in two ways, with
the row and the remedy. The caller names the columns that it expects; those that the file has are the *used* columns.

`read.read_table` goes from a file to a table in these steps:

1. `read` checks the file and picks a reader in `formats` by its suffix. A Parquet file has names and types already, and
   goes straight to step 5.
2. `header_row` finds the row of names among the first rows. For a text file, `formats.separator` does so under each
   possible separator and keeps the best. For a workbook, `formats.workbook` does so on each sheet.
3. The file is split into a `grid.Grid` of text cells: by `formats.delimited` at a separator, by `formats.spaced` at
   spaces, or by `formats.workbook`.
4. `rows.classify` sets aside the rows below the header that are no data: units, comments, repeated headers and
   summaries. It refuses rows that have too few or too many cells.
5. `header` takes the units off the headings, and gives the expected names to their columns.
6. The result is a `table.UserTable`. It converts a column only when asked for it, with `column` and `numbers`, so a
   column that is not used can do no harm.

`results.columns.read_results` adds one step for a table of finished runs:

7. `results.status` and `results.placeholders` find the runs that failed, which are left out.

All steps share the regular expressions in `cells` and `summary_labels`, and the spellings in `units`. Long tables stay
quick because whole columns are matched in Arrow, and only unusual rows are looked at one by one in Python.

`write` writes CSV, xlsx and Parquet files, and `predictions` lays out a surrogate's answers as a table. Neither needs
anything of the reader.
"""
