"""The `glm_4_7` structural tag: one EBNF grammar for a whole tool list.

The shapes here follow from how xgrammar compiles and masks; docs/grammar.md gives the costs.
"""
