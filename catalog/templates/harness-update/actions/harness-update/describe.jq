# The pull request's text, from the plan that `inspan update --json` prints and its exit code.
# The plan may have the report of `inspan outdated --json` as `outdated`.

# Other people's text becomes one line of code, where GitHub reads no Markdown, HTML, mention or reference.
# A squash merge can copy it into a commit message, so a closing keyword is parted from its issue too.
def code:
  .[:600]
  | gsub("[`\\p{Cc}\\p{Cf}\\p{Z}]+"; " ")
  | gsub("\\b(?<keyword>close[sd]?|fix(e[sd])?|resolve[sd]?)[: ]*(?=\\S*(#|gh-|/issues/|/pull/)\\d)"; "\(.keyword) upstream "; "i")
  | "`\(if . == "" then " " else . end)`";

def size: map(utf8bytelength + 1) | add;

# Takes a list of lines. GitHub takes 65,536 characters, and all the sections' $room adds up to 62,000.
def section($title; $room; $advice):
  select(length > 0)
  | [foreach .[] as $line (0; . + ([$line] | size); select(. < $room) | $line)] as $shown
  | ["## \($title)", $advice // empty, ($shown | join("\n")),
     (length - ($shown | length) | select(. > 0) | "And \(.) more.")]
  | join("\n\n");

def entry: "- \(.action) \(.path | code)" + (if .note then ": \(.note | code)" else "" end);
def unsettled: .action | IN("behind", "conflict");
def changed: .action | IN("unchanged", "keep") | not;

def pin: if test("^[0-9a-f]{40,}$") then .[:7] else . end | code;

def headline:
  "- \(.name | code) from \(.source | code) "
  + {newer: "moves", gone: "has gone", refused: "is refused", unknown: "could not be checked"}[.state]
  + (if .pinned and .newest and .pinned != .newest then " (\(.pinned | pin) to \(.newest | pin))" else "" end)
  + (if .reason then ": \(.reason | code)" else "" end);

# Its commits and notes, in at most $most lines.
def history($most):
  [ (.commits[] | ["  - \(.id | pin) ", .subject]),
    (.notes[] | ["  - ", .title], (.text | split("\n")[] | select(test("\\S")) | ["    - ", .])) ]
  | (.[:$most][] | .[0] + (.[1] | code)), (length - $most | select(. > 0) | "  - and \(.) more");

# Each gets fewer lines where there are many, so that the first ones do not crowd out the rest.
def news($title; $room):
  def lines($most):
    map(headline,
      (select(.diverged) | "  - **The pin is not among the newest commits:** the branch was rewritten, or is far ahead."),
      history($most));
  first((lines(40, 10, 3) | select(size < $room)), lines(0)) | section($title; $room; null);

def scripts: .name as $name | .scripts[] | "- \(if .new then "new" else "changed" end) \(.path | code), of \($name | code)";

def in_state(states): map(select(.state | IN(states)));

(.outdated.catalogs // []) as $catalogs
| (.outdated.skills // []) as $skills
| (.skills // [] | INDEX(.name)) as $moved
| ($skills | in_state("newer") | map(select($moved[.name]))) as $newer
| [ (.outdated.error // empty | "- \(.) See [the log](\($run))."),
    ($catalogs + $skills | in_state("refused", "unknown")[] | headline),
    (.notices[]? | select(.needs_person) | "- \(.text | code)"),
    ($skills[] | .newest as $seen | $moved[.name] | select(.commit and .commit != $seen)
      | "- \(.name | code) moved on to \(.commit | pin) during this run, so its commits and scripts are not all listed.")
  ] as $problems
| [.files[] | select(unsettled) | entry] as $unsettled
| [ "This is the result of `inspan update\(if $moved != {} then " --latest" else "" end) --merge`.",
    ($unsettled | section("Needs a person"; 8000;
      "These files were left as they are. Check out this branch, and for each run `inspan diff PATH`, then `inspan resolve PATH` with `--ours`, `--theirs` or `--markers`.")),
    ($problems | section("Needs a look"; 8000; null)),
    (select($status == 1 and $unsettled + $problems == []) | "## Needs a person\n\nThe update asked for one. See the notes here and [its log](\($run))."),
    ([($catalogs | in_state("newer")) + $newer | .[] | scripts] | section("Scripts"; 9000; "Agents or workflows will run these. Read them before you merge.")),
    ($catalogs | in_state("newer") | news("Catalogs"; 9000)),
    ($newer | news("Skills"; 13000)),
    ($skills | in_state("gone") | map(headline) | section("Gone from their source"; 3000; null)),
    ([.files[] | select(changed and (unsettled | not)) | entry] | section("Changed"; 9000; null)),
    (select($status == 0 and all(.files[]; changed | not)) | "No installed file changes. It only brings inspan's own records up to date."),
    ([.files[] | select(.note and (changed | not)) | entry] | section("Notes"; 3000; null)),
    "Each run rebuilds this branch, until a person pushes to it." ]
| join("\n\n")
