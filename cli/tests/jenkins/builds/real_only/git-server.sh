# A Git server in a Pod: `start` makes a repository and serves it over SSH and HTTPS.
set -eu
files=/etc/git

if [[ $1 == https ]]; then
  read -r method target _
  while IFS=': ' read -r name value && [[ $name != $'\r' ]]; do
    if [[ ${name,,} == content-length ]]; then export CONTENT_LENGTH=${value%$'\r'}; fi
  done
  printf 'HTTP/1.0 200 OK\r\n'
  REQUEST_METHOD=$method PATH_INFO=${target%%\?*} QUERY_STRING=${target#*\?} GIT_PROJECT_ROOT=/tmp GIT_HTTP_EXPORT_ALL=1 \
    CONTENT_TYPE=application/x-git-upload-pack-request exec git http-backend
fi

git init --quiet --initial-branch=main /tmp/jobs
cp "$files/made.groovy" "$files/Jenkinsfile" /tmp/jobs/
mkdir /tmp/jobs/vars
cp "$files/greet.groovy" /tmp/jobs/vars/
git -C /tmp/jobs add .
git -C /tmp/jobs -c user.name=test -c user.email=test@example.com commit --quiet --message=jobs
(umask 077 && cat "$files/host" >/tmp/host)
socat "OPENSSL-LISTEN:8443,bind=127.0.0.1,fork,verify=0,cert=$files/certificate.pem,key=$files/key.pem" "EXEC:bash $0 https" &
exec /host/usr/sbin/sshd -D -e -f /dev/null -p 2222 -h /tmp/host -o ListenAddress=127.0.0.1 -o PidFile=none \
  -o StrictModes=no -o "AuthorizedKeysFile=$files/client.pub"
