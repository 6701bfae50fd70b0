"""Reading the mesh in an input file of Abaqus or CalculiX.

`read.py` calls the steps in this order:

    includes.py    puts the text of included files in place
    blocks.py      cuts the text into blocks, each a keyword line with its data lines
    vocabulary.py  refuses every keyword that is not known to be harmless
    scopes.py      sorts the blocks by the instance that they belong to
    assembly.py    gathers all nodes and elements, which `placement.py` moves into place
    sets.py        finds the members of each set and surface
    groups.py      turns those into named groups
"""
