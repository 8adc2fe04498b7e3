// Small Python projects, and what uv, pip and Poetry need to install their dependencies.

// Its test needs `six`, which a project must declare in some way.
export const PACKAGE = {
  "pyproject.toml": '[project]\nname = "demo"\nversion = "1"\nrequires-python = ">=3.10"\n[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n',
  "src/demo/__init__.py": "",
  "tests/test_a.py": "import demo\nimport six\n\n\ndef test_a():\n    assert demo and six\n",
};

// This machine's way to the package index, and uv's cache, which would take most of a test's time to fill.
export function python(repo) {
  const inherited = Object.entries(process.env).filter(([name]) => /^(SSL_CERT_|REQUESTS_CA_|PIP_(CERT|INDEX)|UV_|(HTTPS?|NO)_PROXY)/i.test(name));
  const cache = repo.succeed("uv", ["cache", "dir"], { env: { HOME: process.env.HOME } }).trim();
  return { ...Object.fromEntries(inherited), UV_CACHE_DIR: cache };
}
