"""The ready campaign files, and the files that they use, which `osseo init` copies."""
