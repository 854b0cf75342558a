#!/usr/bin/env bash
# Lints and type-checks the training program, runs a few steps of it, and searches with the result.
# It needs requirements.txt installed for $PYTHON, and a built toolsift.
set -euo pipefail
cd "$(dirname "$0")"
python="${PYTHON:-python3}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PYTHONDONTWRITEBYTECODE=1 RUFF_NO_CACHE=true

"$python" -m ruff check .
"$python" -m ruff format --check .
"$python" -m mypy --cache-dir "$scratch/mypy" .

mkdir -p "$scratch/phrasebook" "$scratch/public/counting"
head -n 900 ../phrasebook/workplace.txt >"$scratch/phrasebook/workplace.txt"
seq 400 | sed 's/.*/{"name": "count_&", "description": "Count to &."}/' | gzip >"$scratch/public/counting/tools.jsonl.gz"
seq 400 | sed 's/.*/{"query": "count up to &", "tools": ["count_&"]}/' | gzip >"$scratch/public/counting/pairs.jsonl.gz"
"$python" train.py "$scratch/public" --phrasebook "$scratch/phrasebook" --work "$scratch/work" --out "$scratch/model" --steps 3

for encoder in onnx table; do
  node ../../dist/bin/toolsift.js search 'refund a payment' --catalog ../../examples/catalog --no-config --limit 1 \
    --model "$scratch/model/manifest.json" --encoder "$encoder" --store "$scratch/store" | grep '^billing__.*refund'
done
