"""These modules find how the cases are laid out, and from that where a surrogate of them can be trusted.

That region is the surrogate's *territory*. `survey.py` measures it during training, and `territory.py` tests designs
against it during prediction.
"""
