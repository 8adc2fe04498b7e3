// Local stand-ins for the remote actions that routes and templates use. Each fails where the real one would.
import fs from "node:fs";
import path from "node:path";
import YAML from "yaml";

const STUBS = {
  // Like the real one: shallow by default, and a sparse checkout is also a partial clone.
  "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1": {
    inputs: ["ref", "fetch-depth", "sparse-checkout", "persist-credentials"],
    run: `
      cd "$GITHUB_WORKSPACE" && find . -mindepth 1 -delete
      options=(--quiet)
      [ -z "$REF" ] || options+=(--branch "$REF")
      [ "$FETCH_DEPTH" = 0 ] || options+=(--depth 1)
      [ -z "$SPARSE_CHECKOUT" ] || options+=(--sparse --filter=blob:none)
      git clone "\${options[@]}" "file://$ORIGIN" . 2>&1 | cat
      [ -z "$SPARSE_CHECKOUT" ] || git sparse-checkout set $SPARSE_CHECKOUT 2>&1 | cat`,
  },
  "actions/create-github-app-token@bcd2ba49218906704ab6c1aa796996da409d3eb1": {
    inputs: ["client-id", "private-key", ...["contents", "issues", "pull-requests", "workflows"].map((name) => `permission-${name}`)],
    outputs: ["token", "app-slug"],
    run: `
      [ -n "$CLIENT_ID" ] && [ -n "$PRIVATE_KEY" ] || exit 1
      printf 'token=%s\\napp-slug=%s\\n' "$STUB_APP_TOKEN" "$STUB_APP_SLUG" >>"$GITHUB_OUTPUT"`,
  },
  "actions/setup-node@820762786026740c76f36085b0efc47a31fe5020": {
    inputs: ["node-version", "package-manager-cache"],
    run: '[[ $(node --version) == "v$NODE_VERSION".* ]]',
  },
  "actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9": {
    inputs: ["path", "key", "restore-keys"],
    outputs: ["cache-hit", "cache-primary-key"],
    run: `
      echo "cache-primary-key=$KEY" >>"$GITHUB_OUTPUT"
      if [ -d "$CACHES/$KEY" ]; then
        cp -r "$CACHES/$KEY" "$TARGET" && echo cache-hit=true >>"$GITHUB_OUTPUT"
      elif [ -n "$RESTORE_KEYS" ] && newest=$(ls -dt "$CACHES/$RESTORE_KEYS"* 2>/dev/null); then
        cp -r "$(head -n 1 <<<"$newest")" "$TARGET"
      fi`,
  },
  "actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9": {
    inputs: ["path", "key"],
    run: 'mkdir -p "$CACHES" && cp -r "$TARGET" "$CACHES/$KEY"',
  },
  "actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a": {
    inputs: ["name", "path", "if-no-files-found", "overwrite", "retention-days", "archive"],
    run: `
      [ -e "$TARGET" ] || { [ "$IF_NO_FILES_FOUND" != error ]; exit; }
      [ "$ARCHIVE" != false ] || exec cp "$TARGET" "$ARTIFACTS"
      mkdir "$ARTIFACTS/$NAME"
      if [ -d "$TARGET" ]; then cp -r "$TARGET/." "$ARTIFACTS/$NAME"; else cp "$TARGET" "$ARTIFACTS/$NAME"; fi`,
  },
  "actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c": {
    inputs: ["name", "path"],
    run: 'mkdir -p "$TARGET" && cp -r "$ARTIFACTS/$NAME/." "$TARGET"',
  },
};

// Writes them below `dir`, and gives act's arguments for them.
export function stubActions(dir) {
  return Object.entries(STUBS).flatMap(([action, { inputs, outputs = [], run }]) => {
    const [, repository, inside, ref] = action.match(/^([^/]+\/[^/@]+)([^@]*)(@.*)$/);
    const each = (names, entry) => Object.fromEntries(names.map(entry));
    const variable = (name) => (name === "path" ? "TARGET" : name.toUpperCase().replaceAll("-", "_"));
    const env = each(inputs, (name) => [variable(name), `\${{ inputs.${name} }}`]);
    const folder = path.join(dir, repository, inside);
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(path.join(folder, "action.yml"), YAML.stringify({
      name: "stub",
      description: "stub",
      inputs: each(inputs, (name) => [name, { description: name }]),
      outputs: each(outputs, (name) => [name, { description: name, value: `\${{ steps.stub.outputs.${name} }}` }]),
      runs: { using: "composite", steps: [{ id: "stub", name: action, shell: "bash", env, run }] },
    }));
    return ["--local-repository", `${repository}${ref}=${path.join(dir, repository)}`];
  });
}
