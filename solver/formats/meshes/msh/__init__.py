"""Reading Gmsh's .msh files, as text or binary. `read.py` calls the steps in this order:

    sections.py      cuts the file into its sections, and refuses unknown ones
    version2.py      parses the nodes and elements of format 2
    version4.py      has Gmsh parse those of later formats
    element_data.py  finds labels of regions in $ElementData
    groups.py        turns physical groups and such labels into named groups

`elements.py` has the records that these steps share.
"""
