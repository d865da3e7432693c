- id: tsr
  name: tsr check
  description: Follows the shapes of NumPy and PyTorch code, without data
  entry: tsr check
  language: rust
  files: \.(py|tsr|ipynb)$
  require_serial: true
