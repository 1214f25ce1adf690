#!/bin/sh
# Makes an authority (ca.pem, ca.key) and a certificate for the broker (broker.pem, broker.key) in the current folder.
# usage: make-certificates.sh NAME_OR_ADDRESS...      every way in which devices will name the broker
set -eu
umask 077

[ $# -gt 0 ] || { echo "usage: $0 NAME_OR_ADDRESS..." >&2 && exit 2; }
names=
for name; do
    case $name in
    *:*) kind=IP ;;
    *[!0-9.]*) kind=DNS ;;
    *) kind=IP ;;
    esac
    names="$names${names:+,}$kind:$name"
done

certify() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 "$@"
}

# An authority that exists is kept, because devices trust it.
[ -e ca.pem ] || certify -subj "/CN=falcn authority" -keyout ca.key -out ca.pem \
    -addext keyUsage=critical,keyCertSign
certify -subj "/CN=falcn broker" -keyout broker.key -out broker.pem -CA ca.pem -CAkey ca.key \
    -addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=serverAuth -addext "subjectAltName=$names"
chmod 644 ca.pem broker.pem
