#!/bin/sh
# Drover proves one of its own fixes: proofs/run.sh NAME [prove] [audit] [swapped]. With no step, it takes all three.
# It needs Go, git, node, curl and `make tools`. docs/proof-in-threads.md says more.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
name=${1:?name a plan: thinking, race or usage}
shift
[ $# -gt 0 ] || set -- prove audit swapped

# Build caches go by path, so a PROOFS_DIR that stays saves compiling. It also keeps the bundles.
work=${PROOFS_DIR:-$(mktemp -d)}
[ -n "${PROOFS_DIR:-}" ] || trap 'rm -rf "$work"' EXIT
export DROVER_HOME="$work/home" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
rm -rf "${work:?}/$name" "$work/$name.proof" "$work/$name.swapped"
mkdir -p "$work/$name"
cd "$root"
[ -n "${DROVER:-}" ] || { DROVER=$work/drover && go build -o "$DROVER" ./cmd/drover; }

# A proof runs every old test that a change can affect, which here is nearly the whole suite. So the clone has, on both
# sides, only the tests that the patch's first line names, in the package that it patches.
fault=$root/proofs/$name.patch
package=$(dirname "$(sed -n 's|^+++ b/||p' "$fault")")
git ls-files --cached --others --exclude-standard | while read -r file; do
	case $file in
	"$package"/*) ;;
	*_test.go | web/e2e/* | *.test.* | *.spec.*) continue ;;
	esac
	[ ! -e "$file" ] || echo "$file"
done | tar -cf - -T - | tar -xf - -C "$work/$name"
cd "$work/$name"
kept=$(sed -n '1s/^Old tests: //p' "$fault" | tr ' ' '|')
for file in "$package"/*_test.go; do
	sed -E "/^func (TestMain|$kept)\(/!s/^func Test/func test/" "$file" >"$file.new" && mv "$file.new" "$file"
done
ln -s "$root/tools/agents/node_modules" tools/agents/node_modules

commit() { git add --all && git -c user.name=Drover -c user.email=proofs@example.com commit --quiet --message "$1" && git tag "$1"; }
git init --quiet --initial-branch main
echo node_modules >.git/info/exclude
git apply "$fault" && commit faulty
git switch --quiet --detach
git apply --reverse "$fault" && commit fixed
git apply "$fault" && commit faulty-again

for step; do
	case $step in
	prove) "$DROVER" prove "proofs/$name.yaml" --base faulty --head fixed --out "$work/$name.proof" ;;
	audit) "$DROVER" audit "$work/$name.proof" --base faulty --head fixed --rerun ;;
	swapped)
		code=0
		"$DROVER" prove "proofs/$name.yaml" --base fixed --head faulty-again --out "$work/$name.swapped" || code=$?
		[ $code = 1 ] || { echo "with the sides swapped, it should have been refuted" >&2 && exit 1; }
		;;
	*) echo "there is no step $step" >&2 && exit 2 ;;
	esac
done
