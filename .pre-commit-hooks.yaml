- id: symscope-patches
  name: symscope patches
  description: Check each patch's Upstream-Status tag
  entry: symscope patches
  language: python
  files: \.(patch|diff)$
  require_serial: true
- id: symscope-lock
  name: symscope check
  description: Check that what a changed lock file installs will load, on every platform that it locks
  entry: symscope check --all-platforms
  language: python
  files: (^|/)((uv|poetry|pdm)\.lock|pylock(\.[^/]+)?\.toml)$
  require_serial: true
