# These are saved copies, which must stay as they are.
ignores:
  - "**"
