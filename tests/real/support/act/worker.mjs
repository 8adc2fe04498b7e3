// Stands in for gh-aw's compiler, which cannot be installed here. The worker's own jobs, steps and conditions are
// kept as they are; `activation`, `detection` and the engine are the least that gh-aw's would give them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import YAML from "yaml";

const UPLOAD = "actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a";

export function readWorker(file) {
  const [, head, prompt] = fs.readFileSync(file, "utf8").match(/^---\n([^]*?)\n---\n([^]*)$/);
  return { head: YAML.parse(head), prompt };
}

export const workerFiles = (repo) =>
  fs.globSync(repo.path(".github/workflows/agent-*.md")).sort();

// The worker's steps before and after the engine, with those of its local imports.
export function agentSteps(file) {
  const { head } = readWorker(file);
  const imports = head.imports.filter((name) => !name.includes("@"));
  const heads = [...imports.map((name) => readWorker(path.join(path.dirname(file), name)).head), head];
  const steps = (key) => heads.flatMap((part) => part[key] ?? []);
  return { before: [...steps("steps"), ...steps("pre-agent-steps")], after: steps("post-steps") };
}

function asCompiled({ "detection-gate": gate, ...job }, detects) {
  // gh-aw writes a custom job's `env` back as `KEY: value` with no quotes, so these are what GitHub would read.
  const env = YAML.parse(Object.entries(job.env ?? {}).map(([key, value]) => `${key}: ${value}`).join("\n"));
  // A job after the agent runs only once detection has passed, unless it reads nothing but the other jobs' results.
  if (gate === "status-only") {
    assert.doesNotMatch(JSON.stringify(job), /download-artifact|needs\.\w+\.outputs/);
  } else if (detects && job.needs?.includes("agent")) {
    job.if = `(${job.if}) && needs.detection.result == 'success' && needs.detection.outputs.detection_success == 'true'`;
  }
  return { ...job, ...(env && { env }) };
}

function standInLock(file) {
  const { head } = readWorker(file);
  const { before, after } = agentSteps(file);
  const job = (needs, steps, rest) => ({ needs, "runs-on": head["runs-on"], permissions: head.permissions, steps, ...rest });
  const detects = head["safe-outputs"]["threat-detection"];
  const allowed = Object.keys(head["safe-outputs"]).join(" ").replaceAll("-", "_");
  const engine = {
    env: { GH_TOKEN: "${{ github.token }}", WORKER: path.basename(file, ".md"), ALLOWED: allowed },
    run: 'gh api /scripted/agent -f "worker=$WORKER" -f "allowed=$ALLOWED" -f "workspace=$PWD" --silent',
  };
  const upload = { uses: UPLOAD, with: { name: "${{ needs.activation.outputs.artifact_prefix }}agent", path: "/tmp/gh-aw/agent_output.json" } };
  const detect = {
    id: "detect",
    env: { GH_TOKEN: "${{ github.token }}" },
    run: 'gh api /scripted/detection -X POST --silent && echo success=true >>"$GITHUB_OUTPUT"',
  };
  // Under `jobs`, these two names only tune the jobs that gh-aw generates.
  const { agent: agentLimit, detection: detectionLimit, ...custom } = head.jobs;
  const detection = job(["activation", "agent"], [...(detects.steps ?? []), detect], {
    ...detectionLimit,
    if: "always() && needs.agent.result != 'skipped'",
    outputs: { detection_success: "${{ steps.detect.outputs.success }}" },
  });
  return {
    name: head.name,
    on: { workflow_call: head.on.workflow_call },
    permissions: {},
    jobs: {
      ...Object.fromEntries(Object.entries(custom).map(([name, own]) => [name, asCompiled(own, detects)])),
      activation: job(head.on.needs, [{ run: "echo activated" }], { if: head.if, outputs: { artifact_prefix: "1a2b3c4d-" } }),
      agent: job(["activation", ...head.on.needs], [...before, engine, ...after, upload], { ...agentLimit, if: "vars.DAILY_CAP_REACHED != 'true'" }),
      ...(detects && { detection }),
    },
  };
}

// `ghAw` replaces /tmp/gh-aw, so that tests can run side by side.
export function writeStandInLocks(repo, ghAw = "/tmp/gh-aw") {
  for (const file of workerFiles(repo)) {
    const text = YAML.stringify(standInLock(file), { lineWidth: 0, aliasDuplicateObjects: false });
    fs.writeFileSync(file.replace(/\.md$/, ".lock.yml"), text.replaceAll("/tmp/gh-aw", ghAw));
  }
}
