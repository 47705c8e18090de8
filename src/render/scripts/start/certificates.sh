# Makes Java and Git trust the PEM files in /var/jenkins/certificates, beside the public authorities.

trust_certificates() {
  local store=/tmp/jenkube-cacerts file line pem count=0 before
  cp -- "$(find "${JAVA_HOME:?}/" -name cacerts -print -quit)" "$store"
  chmod u+w "$store"
  for file in /var/jenkins/certificates/*; do
    pem='' before=$count
    # keytool takes only the first certificate of a bundle.
    while IFS= read -r line || [[ -n $line ]]; do
      [[ $line != *'BEGIN CERTIFICATE'* ]] || pem=''
      pem+=$line$'\n'
      if [[ $line == *'END CERTIFICATE'* ]]; then
        count=$((count + 1))
        keytool -importcert -noprompt -alias "jenkube-$count" -keystore "$store" -storepass changeit \
          <<<"-----${pem#*-----}" || count=$before
      fi
    done <"$file"
    if ((count == before)); then
      echo "$file is not a certificate in the PEM format." >&2
      exit 1
    fi
  done
  keytool -list -rfc -keystore "$store" -storepass changeit >"$store.pem"
  export GIT_SSL_CAINFO=${GIT_SSL_CAINFO:-$store.pem}
  export JAVA_OPTS="-Djavax.net.ssl.trustStore=$store -Djavax.net.ssl.trustStorePassword=changeit ${JAVA_OPTS:-}"
}

if compgen -G '/var/jenkins/certificates/*' >/dev/null; then
  trust_certificates
fi
