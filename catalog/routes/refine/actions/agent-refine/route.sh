#!/usr/bin/env bash
# An issue becomes a story, or its author gets questions.

body_digest() { issue .body | sha256sum | cut -d ' ' -f 1; }

prepare() {
  load_open_issue
  require_label refine
  require_new_reply
  remember body "$(body_digest)"
  quote_conversation
  start_agent
}

publish_story() {
  local story
  story=$(said update_issue body)
  load_open_issue
  if [ -n "${RERUN_SINCE:-}" ] && [ "$(issue .body)" = "$story" ]; then
    : # The change is an earlier attempt's own.
  elif ! still_asked refine || [ "$(body_digest)" != "$(recall body)" ]; then
    hand_over "refine-seen: $(recall seen)" "The issue changed while I worked, so I have not replaced it. This is the story for the earlier text.

$story"
    return
  fi
  replace_body "$story"
  add_labels "$NUMBER" refined
  remove_labels "$NUMBER" refine
}

publish() {
  case $OUTCOME in
    update_issue) publish_story ;;
    add_comment)
      reply "refine-seen: $(recall seen)" add_comment body
      need_person
      ;;
    *) unexpected_outcome ;;
  esac
}
