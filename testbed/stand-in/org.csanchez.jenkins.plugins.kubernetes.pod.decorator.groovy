package org.csanchez.jenkins.plugins.kubernetes.pod.decorator

interface PodDecorator {
    Object decorate(Object cloud, Object pod)
}
