#!/usr/bin/env bash
# Installs a built wheel, then the last commit by its git URL, and runs `reach demo` from each,
# away from the checkout. They share one environment, so the dependencies are installed once.
# Between the two, it runs an agent from an environment that has only the group `agent`.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

"${PYTHON:-python3}" -m venv venv
pip() { venv/bin/pip --disable-pip-version-check --quiet --quiet "$@"; }

run_demo() {
    venv/bin/reach demo --json > orders.jsonl 2> demo.log || { cat demo.log >&2; exit 1; }
    venv/bin/python - "$1" <<'PYTHON'
import json, sys

orders = [json.loads(line) for line in open("orders.jsonl", "rb")]
shipped = sum(order["state"] == "shipped" for order in orders)
print(f"From {sys.argv[1]}: the demo shipped {shipped} of {len(orders)} orders")
sys.exit(shipped <= len(orders) / 2)
PYTHON
}

pip wheel --no-deps --wheel-dir dist "$checkout"
pip install --no-compile --constraint "$checkout/constraints.txt" dist/*.whl
run_demo "a wheel"
venv/bin/reach init ops --template incidents > /dev/null
diff --recursive --exclude='reach.*' --exclude='__*' ops \
    "$checkout/coordinator/reach_coordinator/templates/incidents"
(cd ops && ../venv/bin/reach apply --dry-run)

pip install "pip>=25.1"  # the first with --group
"${PYTHON:-python3}" -m venv --without-pip agent
pip --python agent/bin/python install --no-compile --constraint "$checkout/constraints.txt" \
    --group "$checkout/pyproject.toml:agent"
pip --python agent/bin/python install --no-compile --no-deps dist/*.whl
venv/bin/python "$checkout/tests/docs/lone_agent.py" "$scratch/agent"

pip uninstall --yes reach-coordinator
pip install --no-compile --constraint "$checkout/constraints.txt" "git+file://$checkout"
run_demo "a git URL"
