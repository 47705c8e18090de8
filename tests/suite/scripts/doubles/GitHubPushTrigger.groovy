package com.cloudbees.jenkins

class GitHubPushTrigger extends hudson.triggers.Trigger {}
