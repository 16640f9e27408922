#!/bin/sh
# Builds the bundle into the folder given, or ../static, with the licences of the libraries that are in it.
set -eu
out=${1:-../static}
esbuild src/main.tsx src/style.css src/icon.svg --loader:.svg=copy --bundle --minify --format=esm --target=es2022 --outdir="$out"
npm ls --omit=dev --all --parseable | sed -n 's|.*/node_modules/||p' | LC_ALL=C sort -u | while read -r library; do
  printf '== %s ==\n\n%s\n\n' "$library" "$(cat "node_modules/$library"/LICENSE*)"
done >"$out/licenses.txt"
