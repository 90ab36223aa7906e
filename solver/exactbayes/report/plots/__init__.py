"""The pictures of answers, drawn with Matplotlib.

`depiction` and `series_pictures` choose the picture of an answer, whose numbers come from `queries.plot_values`.
`figures` gathers the pictures of a report and saves them. `charts` draws bars and curves, and `diagrams` draws a
network where `sugiyama` or `time_slices` places it.
"""
