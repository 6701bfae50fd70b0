"""The steps that classify the rows below a header as data or as something else, in their order."""

from osseo.campaign.tabular.grid import Grid
from osseo.campaign.tabular.header import ExpectedNames
from osseo.campaign.tabular.header_row import Header

from .blocks import check_block_titles, skip_block_titles
from .body import Body
from .last_rows import skip_unlabelled_summaries
from .ragged import check_long_rows, check_short_rows, say_unnamed_columns
from .remarks import skip_text_rows
from .subheader import read_subheader
from .summaries import skip_labelled_summaries


def classify_rows(grid: Grid, header: Header, expected: ExpectedNames) -> Body:
    """Return the grid's body with only rows of data left in it, and tell the user which rows were skipped.

    The order matters. The subheader completes the names, which decide the used columns, and a summary is checked
    against the rows that the steps before it have left.
    """
    body = Body(grid, header, expected)
    read_subheader(body)
    unusual_rows = body.unusual_rows()
    skip_text_rows(body, unusual_rows)
    skip_block_titles(body)
    skip_labelled_summaries(body, {row: cells for row, cells in unusual_rows.items() if body.is_data[row]})
    check_block_titles(body)
    skip_unlabelled_summaries(body)
    check_short_rows(body)
    check_long_rows(body)
    say_unnamed_columns(body)
    body.say_skipped()
    return body
