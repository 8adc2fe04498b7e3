name: Bug report
description: Something does not work as it should.
labels: [bug]
body:
  - type: textarea
    id: steps
    attributes:
      label: Steps to reproduce
      description: The shortest way to see it, with the exact input.
    validations:
      required: true
  - type: textarea
    id: outcome
    attributes:
      label: What happened, and what you expected
    validations:
      required: true
  - type: input
    id: version
    attributes:
      label: Version and environment
      description: The release or commit, and the operating system or browser.
  - type: textarea
    id: logs
    attributes:
      label: Logs
      description: Take out tokens, passwords and personal data first.
      render: text
