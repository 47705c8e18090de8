package org.csanchez.jenkins.plugins.kubernetes.pod.yaml

class Merge {}
