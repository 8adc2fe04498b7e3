# Leaves the agent able to read and to give its outcome, and to start no program.
# Both lists name what stays, so a tool that a later OpenCode adds is off too. read-only.js guards the rest.

["read", "glob", "grep", "skill"] as $tools
# OpenCode 1. The keys are spelt as in opencode.ci.json, to come after gh-aw's and the project's.
| ({"*": "deny", "**": "deny"} + ([$tools[], "external_directory", "safeoutputs_"] | map({(. + "*"): "allow"}) | add)) as $permission
| .permission = $permission
| .agent.build.permission = $permission
| .lsp = false
# A server that the team keeps for other agents might run what it is shown. gh-aw adds its own later.
| .mcp = ([.mcp | objects | del(.servers, .timeout), (.servers | objects) | {(keys[]): {enabled: false}}] | add // {})
# OpenCode 2, where gh-aw's rules always come last, and the tools are unloaded instead.
| .plugins += ["-opencode.tool.*", "-opencode.tools", "-opencode.tools.*", "opencode.tool.\($tools[])"]
