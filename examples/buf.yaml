# The paths start at the repository's root: buf lint --config examples/buf.yaml
version: v2
modules:
  - path: examples/custom/proto
  - path: examples/minimal/proto
  # Only for the examples to import. It has rules of its own.
  - path: proto
    lint:
      use:
        - MINIMAL
lint:
  use:
    - STANDARD
    - COMMENT_MESSAGE
