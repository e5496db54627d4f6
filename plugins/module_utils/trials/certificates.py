"""A throwaway CA for benchmarks over TLS. It lives in the guest for one boot, and no private key leaves it."""

FOLDER = "/run/cvmlab-tls"
AUTHORITY = f"{FOLDER}/ca.crt"
IN_GUEST = {"LAB_CA": AUTHORITY, "LAB_CERT": f"{FOLDER}/server.crt", "LAB_KEY": f"{FOLDER}/server.key"}

# The CA's key is gone once it has signed. The certificates hold from long ago, as a client's clock may lag the guest's.
MAKE = f"""
[[ -s $LAB_CERT ]] || (
  hash openssl 2>/dev/null || {{ echo "tls needs openssl in the guest. Add it to the benchmark's packages."; exit 1; }}
  mkdir -p {FOLDER}; cd {FOLDER}
  new() {{
    openssl req -x509 -quiet -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -not_before 20000101000000Z \\
      -days 3650 "$@"
  }}
  new -subj "/CN=cvmlab throwaway CA" -keyout ca.key -out "$LAB_CA"
  new -subj "/CN=$LAB_ADDRESS" -CA "$LAB_CA" -CAkey ca.key -keyout "$LAB_KEY" -out "$LAB_CERT" \\
    -addext "subjectAltName=IP:$LAB_ADDRESS" -addext basicConstraints=CA:FALSE
  rm ca.key
) >&2
"""
