"""What a campaign folder holds, and how it is read and written.

- `layout` names every part of the folder.
- `zarr_store` reads and writes the store of results. In memory, each of its groups is a `rows.Rows`, whose columns
  `schema` describes. `metadata` describes the campaign as a whole, and `dataset` is the store as users open it.
- `checks` judges the stored cases: their deformation, their mesh error, and which of their parameters have an effect.
- `files` manages the files beside the store, and keeps them apart from the user's own.
- `model_inputs` records which of the user's files the results come from.
"""
