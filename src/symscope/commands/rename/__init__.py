"""`rename`: give a vendored static library a namespace of its own."""
