# The pull request's text, from the plan that `inspan update --json` prints and its exit code.

def code: "`" + gsub("[`\r\n]"; " ") + "`";

def entry: "- \(.action) \(.path | code)" + (if .note then ": \(.note | code)" else "" end);

# GitHub takes 65,536 characters, and there are three sections.
def section($title; $advice):
  select(length > 0)
  | map(entry) as $all
  | [foreach $all[] as $line (0; . + ($line | length) + 1; select(. < 18000) | $line)] as $shown
  | ["## \($title)", $advice // empty, ($shown | join("\n")),
     (($all | length) - ($shown | length) | select(. > 0) | "And \(.) more.")]
  | join("\n\n");

def unsettled: .action | IN("behind", "conflict");
def changed: .action | IN("unchanged", "keep") | not;

[.files[] | select(unsettled)] as $unsettled
| [ "This is the result of `inspan update --merge`.",
    ($unsettled | section("Needs a person";
      "These files were left as they are. Check out this branch, and for each run `inspan diff PATH`, then `inspan resolve PATH` with `--ours`, `--theirs` or `--markers`.")),
    (select($status == 1 and $unsettled == []) | "## Needs a person\n\nThe update asked for one. See the notes here and [its log](\($run))."),
    ([.files[] | select(changed and (unsettled | not))] | section("Changed"; null)),
    (select($status == 0 and all(.files[]; changed | not)) | "No installed file changes. It only brings inspan's own records up to date."),
    ([.files[] | select(.note and (changed | not))] | section("Notes"; null)),
    "Each run rebuilds this branch, until a person pushes to it." ]
| join("\n\n")
