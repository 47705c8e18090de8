package hudson.cli

class CLIAction implements hudson.model.RootAction {}
