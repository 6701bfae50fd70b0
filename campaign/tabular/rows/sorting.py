"""Sorting the rows below a header into data and everything else."""

from osseo.campaign.tabular.grid import Grid
from osseo.campaign.tabular.header import Header, Wanted

from .blocks import check_titles, skip_titles
from .body import Body
from .ending import skip_unlabelled_summaries
from .ragged import check_long_rows, check_short_rows, say_unnamed_columns
from .remarks import skip_text
from .subheader import read_subheader
from .summaries import skip_summaries


def sort_rows(grid: Grid, header: Header, wanted: Wanted) -> Body:
    """Return the grid's body with only rows of data left in it, and say which were skipped."""
    body = Body(grid, header, wanted)
    read_subheader(body)
    unusual = body.unusual_rows()
    skip_text(body, unusual)
    skip_titles(body)
    skip_summaries(body, {row: cells for row, cells in unusual.items() if body.is_data[row]})
    check_titles(body)
    skip_unlabelled_summaries(body)
    check_short_rows(body)
    check_long_rows(body)
    say_unnamed_columns(body)
    body.say_skipped()
    return body
