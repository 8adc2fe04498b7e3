#!/usr/bin/env bash
# Acting as the bot, and what `prepare` tells `publish`.

# Lets every filter say `include "text";`.
jq() { command jq -L "$LIB" "$@"; }

# The App's writes start workflows, such as CI, and only it or `inspan run` can write a marker. Labels need neither.
as_bot() { GH_TOKEN=$BOT_TOKEN "$@"; }

# A local run holds no token of the App's, and must still know the App's comments for the bot's.
find_app() {
  [ -n "${RUN_BY:-}" ] || return 0
  RECORDED_APP=$(recorded_app) || annotate warning "The records could not be read, so the App counts as the bot only if workflows.botLogin names it."
  export RECORDED_APP
}

# mark MARKER prints the opening of a post. `inspan run` posts under a person's login, so it adds a line for `is_ours`.
mark() {
  echo "<!-- $1 -->"
  [ -z "${RUN_BY:-}" ] || echo "<!-- inspan run -->"
}

# comment MARKER [NUMBER], with the text on standard input.
comment() {
  { mark "$1" && cat; } | as_bot post_comment "${2:-$NUMBER}"
}

# The two labels say opposite things, so they are never on together.
need_person() {
  remove_labels "$NUMBER" bot-working
  add_labels "$NUMBER" review
}

# hand_over MARKER TEXT leaves the issue to a person.
hand_over() {
  comment "$1" <<<"$2"
  need_person
}

# remember KEY VALUE keeps a number, a SHA or a name for `recall`. The agent cannot change it.
remember() {
  STATE=$(jq -c --arg key "$1" --arg value "$2" '.[$key] = $value' <<<"${STATE:-"{}"}")
}

recall() {
  jq -r --arg key "$1" '.[$key] // ""' <<<"${STATE:-"{}"}"
}
