apiVersion: v2
name: jenkins
description: A Jenkins whose values are its spec. Install it with `helm jenkube install`.
version: 0.1.0
