package hudson.model

interface RootAction {}
