# Unpack the Markdown documentation of seven Debian 12 packages into FOLDER (usage: sh documentation.sh FOLDER).
set -eu
mkdir -p "${1:?usage: sh documentation.sh FOLDER}"
out=$(cd "$1" && pwd)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cd "$tmp"
for source in nodejs-doc:nodejs/api docker-doc:docker-doc npm:npm etcd-server:etcd-server \
    libcurl4-doc:libcurl4 node-undici:node-undici podman:podman; do
  package=${source%:*}
  apt-get -qq download "$package"
  dpkg -x "$package"_*.deb "$package"
  mkdir -p "$out/$package"
  (cd "$package/usr/share/doc/${source#*:}" &&
    find . -type f -name '*.md.gz' -exec gunzip -f {} + &&
    find . -type f -name '*.md' -exec cp --parents -t "$out/$package" {} +)
done
