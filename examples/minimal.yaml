# A name is all that it takes. Ctrl-Space lists the rest.
apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata:
  name: ci
