# biome-ignore-all format: indented as it was installed
# The autopilot's policy. Keys: .agents/skills/workflow-autopilot/references/config-schema.md
# prettier-ignore
---
version: "0.6.0" # of this file's schema, not of the runtime

# Your checks, such as `npm test`. `changed` may be a quicker subset of `full`.
verify:
  changed: null
  full: null

git:
  strategy: worktree
  baseBranch: main
  commitOnBase: forbid

# A sandboxed session has no network, so the supervisor opens the pull request. A person merges it.
pr:
  create: false
  review:
    wait: human
  merge:
    auto: false

# The supervisor reviews each story. Without its verdict the story is blocked.
implement:
  review:
    prePr:
      enabled: true
      mode: orchestrator
      maxLoops: 2
      downgradeTo: none

orchestrator:
  driver: codex-mcp
  maxParallel: 2
  stopLaunchingOnBlocked: true

# Nobody is there to approve a command, so what the sandbox forbids fails.
agents:
  profiles:
    storyImplementer:
      sandbox: workspace-write
      approvalPolicy: never
