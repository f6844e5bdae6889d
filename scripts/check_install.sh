#!/usr/bin/env bash
# Installs a wheel built from the last commit, by its git URL, into a clean environment outside the
# checkout, with the oldest Biopython and scikit-bio that we declare, and uses it there.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$root/.venv/bin/python" -m venv venv
venv/bin/pip wheel --quiet --no-deps "git+file://$root"
read -ra oldest <<<"$(grep -oE '(biopython|scikit-bio)>=[0-9.]+' "$root/pyproject.toml" | tr '>\n' '= ')"
venv/bin/pip install --quiet --no-compile --constraint "$root/constraints.txt" escore_plugins-*.whl "${oldest[@]}"

family=$root/docs/examples/family.fa
for command in align conserve msa "search $family"; do
    venv/bin/escore $command "$family" --model esm2-8m -o result
    grep -q THIO_ECOLI result
done

venv/bin/pip install --quiet pytest hypothesis
mkdir docs
cp -r "$root/tests" .
cp -r "$root/docs/examples" docs
venv/bin/pytest --quiet -c "$root/pyproject.toml" --rootdir . -m "not full" -k "not processes" \
    tests/core/test_affine.py tests/{alignment,biopython,skbio} tests/formats/test_{sequences,alignments,structures}.py
