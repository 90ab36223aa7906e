"""From the sections of a spec to a `Model`.

`builder` declares every name, and each is then defined in its `definition_context`. `cpd_sections` reads a CPD in any
of its forms, with a module for each form. `observations` reads the evidence.

The module for a section or a form is imported in the branch that meets it, so that a spec loads only what it uses.
"""
