"""Reading a user's mesh file.

    read.py         the entry point, with `READERS`, the table of formats by file suffix
    inp/  msh/      one reader each: Abaqus and CalculiX, and Gmsh
    contents.py     `Contents`, the record that every reader returns
    numbering.py    from a file's node and element numbers to positions in arrays
    limits.py       how large a file may be

To add a mesh format, write a function that takes a path and returns `Contents`, in a module beside `inp/` and `msh/`,
and give it a row in `READERS`. Nothing outside this package knows one format from another. A reader raises an
`InputError` for what it does not understand, and lists in `Contents.ignored` what it knows to be harmless.
"""
