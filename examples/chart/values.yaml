# These values are the `spec` of a Jenkins resource that is named after the release.
# Quote versions: Helm reads 1.10 as the number 1.1.
master:
  containers:
    - name: jenkins-master
      image: jenkins/jenkins:2.568.2-lts
  plugins:
    - name: timestamper
      version: "1.30"
