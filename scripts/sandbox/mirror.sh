# shellcheck shell=bash
# The sandbox's one way out: a single TCP port, that of this machine's apt proxy or else of its Debian mirror.

# Prints nothing on a machine without a Debian source, such as Ubuntu.
machine_mirror() {
  apt-get indextargets 'Origin: Debian' 'Label: Debian' 'Identifier: Packages' |
    awk '$1 == "Repo-URI:" && $2 ~ /^https?:/ && !found++ { sub(/\/$/, "", $2); print $2 }'
}

url_host() { sed -E 's|^[a-z0-9]+://([^/]*@)?([^/:]*).*|\2|' <<<"$1"; }

url_port() {
  if [[ $1 =~ ^[a-z0-9]+://([^/]*@)?[^/:@]*:([0-9]+)(/|$) ]]; then
    echo "${BASH_REMATCH[2]}"
  elif [[ $1 == https:* ]]; then
    echo 443
  else
    echo 80
  fi
}

# The proxy through which this machine's apt reaches a mirror, if any.
proxy_for() {
  local scheme=${1%%:*} proxy key variable
  variable=${scheme}_proxy
  for key in "Acquire::$scheme::Proxy::$(url_host "$1")" "Acquire::$scheme::Proxy" Acquire::http::Proxy; do
    proxy=$(apt-config dump --format '%f %v%n' "$key" | awk -v key="$key" 'tolower($1) == tolower(key) { print $2 }')
    [[ -z $proxy ]] || break
  done
  proxy=${proxy:-${!variable:-}}
  [[ $proxy == DIRECT ]] || echo "$proxy"
}

# What the sandbox's apt takes over from this machine's. A mirror that is a snapshot needs the two checks off.
apt_settings() {
  local proxy
  proxy=$(proxy_for "${1:-http://}")
  [[ -z $proxy ]] || printf 'Acquire::%s::Proxy "%s";\n' http "$proxy" https "$proxy"
  apt-config dump Acquire::Check-Valid-Until Acquire::Check-Date
  printf '%s\n' 'Acquire::Languages "none";' 'APT::Install-Recommends "false";'
}

way_out() {
  local proxy
  proxy=$(proxy_for "$1")
  echo "${proxy:-$1}"
}
