- id: symscope-patches
  name: symscope patches
  description: Check each patch's Upstream-Status tag
  entry: symscope patches
  language: python
  files: \.(patch|diff)$
  require_serial: true
