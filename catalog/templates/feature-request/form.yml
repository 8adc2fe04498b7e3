name: Feature request
description: Ask for something new, or for a change in how something works.
labels: [enhancement]
body:
  - type: textarea
    id: problem
    attributes:
      label: The problem
      description: Who is trying to do what, and what stops them today?
    validations:
      required: true
  - type: textarea
    id: done
    attributes:
      label: Done when
      description: What someone could check to see that it is solved, one point to a line.
    validations:
      required: true
  - type: textarea
    id: ideas
    attributes:
      label: Ideas and limits
      description: A solution that you have in mind, your workaround, or what must not change.
