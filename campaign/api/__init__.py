"""The Python API. Each function of `osseo` is in the module of its own name, with the record that it returns.

A module here checks its arguments, and leaves the work to the layers below. It may call another's public function,
but what two of them share belongs below, or in a module whose name starts with an underscore.

A new function gets a module here, and its name in `osseo/__init__.py`. `campaign/cli` says how to make it a command.
"""
