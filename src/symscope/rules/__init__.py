"""Each rule is one file: a pure function from an analysis to findings, with its documentation."""
