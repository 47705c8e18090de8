package com.cloudbees.jenkins.plugins

class BitBucketTrigger extends hudson.triggers.Trigger {}
