# Whether an account is ours. Other Apps are outsiders.
def is_bot:
  (.login // "" | ascii_downcase) as $login
  | $login != "" and any("\(env.APP_SLUG)[bot]", env.BOT_LOGIN // ""; ascii_downcase == $login);

def has_label($name): any(.labels[]; .name | ascii_downcase == $name);

# What follows `<!-- NAME: ` in something that the bot wrote. Only its first line counts, which is never a model's.
def marker($name):
  select(.user | is_bot) | .body // "" | capture("\\A<!-- \($name): (?<value>[^\\r\\n]*) -->").value;

# Text as a person on GitHub saw it. Only writers may pass on what the page does not show.
def visible($writer):
  gsub("[\\x{200B}\\x{202A}-\\x{202E}\\x{2060}-\\x{2069}\\x{FEFF}\\x{E0000}-\\x{E007F}\\r]"; "")
  | if $writer then . else gsub("<!--[\\s\\S]*?(-->|\\z)|(?<=\\A|\\n) {0,3}\\[[^\\]\\n]*\\]: *(#|<>) .*"; "") end;

def code: "```[\\s\\S]*?```|`[^`\\n]+`";

# A model's text must not notify people or close issues. Code is left as it is.
def harmless:
  gsub("(?<code>\(code))"
    + "|(?<![\\w/.])(?<mention>@[\\w-]+(/[\\w-]+)?)"
    + "|\\b(?<verb>(close[sd]?|fix(e[sd])?|resolve[sd]?):?\\s+)(?<issue>[\\w./-]*#\\d+|https://\\S+/issues/\\d+)";
    .code // "\(.verb // "")`\(.mention // .issue)`"; "i");
