// A fake Azure Repos. Nothing runs an Azure pipeline offline, so this runs the script steps of one as an agent would.
import YAML from "yaml";
import { Forge, WRITE_TOKEN } from "./forge.mjs";
import { found, HttpError } from "./github/http.mjs";

const PULLS = "/team/project-id/_apis/git/repositories/repository-id/pullrequests";

function checked({ query, body }) {
  if (!query["api-version"]) throw new HttpError(400, "No api-version was supplied.");
  if (body.description?.length > 4000) throw new HttpError(400, "A description must not be longer than 4000 characters.");
  return body;
}

export class FakeAzure extends Forge {
  isApi(pathname) {
    return pathname.includes("/_apis/");
  }

  admits(headers) {
    return headers.authorization === `Bearer ${WRITE_TOKEN}`;
  }

  #pullRequest(pull) {
    const fork = pull.fromFork && { forkSource: { name: `refs/heads/${pull.source}` } };
    return { pullRequestId: pull.number, status: pull.closedAt ? "abandoned" : "active", lastMergeSourceCommit: { commitId: this.headOf(pull) }, ...fork };
  }

  endpoints() {
    const branch = (ref) => found(ref?.match(/^refs\/heads\/(.+)/))[1];
    return {
      [`GET ${PULLS}`]: ({ query }) => {
        const pulls = query["searchCriteria.status"] === "all" ? this.pulls : this.open();
        return { value: pulls.filter((pull) => pull.source === branch(query["searchCriteria.sourceRefName"])).map((pull) => this.#pullRequest(pull)) };
      },
      [`POST ${PULLS}`]: (request) => {
        const { sourceRefName, targetRefName, title, description } = checked(request);
        return this.#pullRequest(this.addPull({ source: branch(sourceRefName), target: branch(targetRefName), title, description }));
      },
      [`PATCH ${PULLS}/:id`]: (request) => {
        const { description, status } = checked(request);
        const pull = found(this.pulls[request.params.id - 1]);
        pull.description = description ?? pull.description;
        if (status === "abandoned") this.close(pull);
        return this.#pullRequest(pull);
      },
    };
  }

  // Runs the one script step of an installed pipeline. A secret reaches it only where the step names it.
  pipeline(repo, name, { secrets, env } = {}) {
    const macros = { "System.AccessToken": WRITE_TOKEN, ...secrets };
    const expand = (text) => text.replace(/\$\(([\w.]+)\)/g, (macro, variable) => macros[variable] ?? macro);
    const step = YAML.parse(repo.read(`.azuredevops/inspan/${name}.yml`)).jobs[0].steps.find((step) => step.bash);
    return repo.start("bash", ["-c", expand(step.bash)], {
      SYSTEM_COLLECTIONURI: `${this.origin}/team/`, SYSTEM_TEAMPROJECTID: "project-id", BUILD_BUILDID: "1", BUILD_SOURCEBRANCH: "refs/heads/main",
      BUILD_REPOSITORY_ID: "repository-id", BUILD_REPOSITORY_URI: `${this.origin.replace("://", "://team@")}/team/app.git`,
      ...Object.fromEntries(Object.entries(step.env ?? {}).map(([variable, value]) => [variable, expand(value)])), ...env,
    });
  }
}
