#!/usr/bin/env bash
# Prints the commit that CI's gate compares HEAD with: the first argument that shares history with it. A first
# push or a force-push can leave none that does; then it is HEAD's parent, or HEAD itself if it has none.
for candidate in "$@" HEAD^ HEAD; do
  git merge-base -- HEAD "$candidate" 2>/dev/null && exit
done
echo "gate_base: this is no git repository with a commit" >&2
exit 2
